"""The benchmark's projects and requests, as its TOML files give them."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

REPORTED = Path(__file__).with_name("requests.toml")
TUNING = Path(__file__).with_name("tuning.toml")


@dataclass(frozen=True)
class Expectation:
    path: str | None
    """None stands for what the script printed."""
    has: tuple[str, ...] = ()
    lacks: tuple[str, ...] = ()
    same: bool = False


@dataclass(frozen=True)
class Case:
    id: str
    text: str
    language: str
    reference: str
    expectations: tuple[Expectation, ...]


@dataclass(frozen=True)
class Suite:
    requirement: str
    inputs: Mapping[str, str]
    cases: tuple[Case, ...]

    @property
    def name(self) -> str:
        return self.requirement.partition("==")[0]


def load_suites(path: Path) -> list[Suite]:
    suites = []
    for project in tomllib.loads(path.read_text(encoding="utf-8"))["project"]:
        name = project["requirement"].partition("==")[0]
        cases = tuple(
            Case(
                f"{name}/{number}",
                request["text"],
                request.get("language", "bash"),
                request["reference"],
                tuple(
                    Expectation(
                        each.get("in"),
                        tuple(each.get("has", ())),
                        tuple(each.get("lacks", ())),
                        each.get("same", False),
                    )
                    for each in request["expect"]
                ),
            )
            for number, request in enumerate(project["request"], 1)
        )
        suites.append(Suite(project["requirement"], project.get("inputs", {}), cases))
    return suites
