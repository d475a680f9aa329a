"""What to try after a failed attempt. Small models repeat themselves, so each rung asks anew."""

import hashlib
from collections.abc import Iterable, Sequence

from stepstack.core.findings import Finding
from stepstack.journal.records import Ladder

MOST_STALLS = 6
MOST_REPEATS = 3
MOST_PLANS = 3
MOST_LOOKS = 12
REPAIRS_IN_A_ROW = 3


def key_of(finding: Finding) -> str:
    """Names a finding, wherever its line moves and however a test's message changes."""
    return finding.test or f"{finding.path}:{finding.code}:{finding.message}"


def temperature(ladder: Ladder) -> float:
    return {"first": 0.1, "repair": 0.4, "afresh": 0.8, "split": 0.4}[ladder.rung]


def exhausted(ladder: Ladder) -> bool:
    return (
        ladder.stalls >= MOST_STALLS or ladder.repeats >= MOST_REPEATS or ladder.plans >= MOST_PLANS
    )


def raise_floor(ladder: Ladder, mark: int, findings: Sequence[Finding]) -> None:
    """The work up to `mark` is kept, whatever later attempts do."""
    ladder.floor, ladder.floor_findings, ladder.findings = mark, list(findings), list(findings)
    ladder.rung, ladder.feedback, ladder.aims = "first", "", []


def is_progress(ladder: Ladder, findings: Sequence[Finding]) -> bool:
    return set(map(key_of, findings)) < set(map(key_of, ladder.floor_findings or ladder.findings))


def after_findings(ladder: Ladder, findings: Sequence[Finding], tree: str, mark: int) -> bool:
    """Climbs after red checks. True if the attempt mended something and broke nothing."""
    same_tree = seen_before(ladder, tree)
    if is_progress(ladder, findings) and (ladder.aims or not same_tree):
        raise_floor(ladder, mark, findings)
        ladder.stalls = ladder.repeats = 0
        return True
    no_effect = _symptoms(findings) == _symptoms(ladder.findings)
    ladder.findings, ladder.feedback = list(findings), ""
    _stall(ladder, repeated=same_tree)
    if ladder.rung != "split":
        stuck = same_tree or no_effect or ladder.stalls == REPAIRS_IN_A_ROW + 1
        ladder.rung = "afresh" if stuck else "repair"
    return False


def after_miss(ladder: Ladder, findings: Sequence[Finding]) -> None:
    """An aimed try is cheap, so it uses up none of the attempts."""
    ladder.aims = ladder.aims[1:]
    ladder.findings = list(findings if ladder.aims else ladder.floor_findings)


def skip_repair(ladder: Ladder, small_model: bool) -> None:
    """Shown its own code and a failing test, a small model writes the same code again."""
    # One failing test is not a job to split, so that attempt is better spent on a fresh sample.
    splits = ladder.rung == "split" and len(ladder.findings) > 1
    if small_model and not splits and all(each.test for each in ladder.findings):
        ladder.rung = "afresh"


def after_refusal(ladder: Ladder, reason: str, reply: str) -> None:
    """Climbs after a reply that could not be used, and so changed nothing."""
    repeated = seen_before(ladder, reply)
    ladder.feedback = reason
    _stall(ladder, repeated=repeated)
    if repeated and ladder.rung != "split":
        ladder.rung = "afresh"


def after_look(ladder: Ladder, reply: str) -> bool:
    """Looking is free of blame until it repeats or never ends. True if this look was of use."""
    ladder.looks += 1
    ladder.feedback = ""
    repeated = seen_before(ladder, reply)
    if repeated or ladder.looks > MOST_LOOKS:
        ladder.feedback = "You have looked enough. Now make the change, or answer."
        _stall(ladder, repeated=repeated)
    return not ladder.feedback


def second_wind(ladder: Ladder) -> None:
    """A resumed step that had given up gets its attempts again."""
    if exhausted(ladder):
        ladder.stalls = ladder.repeats = ladder.plans = 0


def _stall(ladder: Ladder, *, repeated: bool) -> None:
    ladder.stalls += 1
    ladder.repeats += repeated
    if ladder.stalls == MOST_STALLS - 1 or (repeated and ladder.repeats == MOST_REPEATS - 1):
        ladder.rung = "split"
    elif ladder.rung == "split":
        ladder.rung = "afresh"


def seen_before(ladder: Ladder, state: str) -> bool:
    digest = hashlib.sha256(state.encode("utf-8", "replace")).hexdigest()[:16]
    if digest in ladder.states:
        return True
    ladder.states.append(digest)
    return False


def _symptoms(findings: Iterable[Finding]) -> set[tuple[str, str]]:
    return {(key_of(finding), finding.message) for finding in findings}
