"""The table of results."""

import math
import statistics
from typing import Any

Row = dict[str, Any]


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    z, share = 1.96, successes / trials
    centre = share + z * z / (2 * trials)
    spread = z * math.sqrt(share * (1 - share) / trials + z * z / (4 * trials * trials))
    return (centre - spread) / (1 + z * z / trials), (centre + spread) / (1 + z * z / trials)


def print_scores(results: list[Row]) -> None:
    def of(contender: str) -> list[Row]:
        return [row for row in results if row["contender"] == contender]

    subset = {row["task"] for row in of("aider")}
    groups = {
        "One shot": [_first_sample(row) for row in of("resampling")],
        "Resampling": of("resampling"),
        "Stepstack": of("stepstack"),
        "Aider": of("aider"),
        "Resampling, on Aider's tasks": [row for row in of("resampling") if row["task"] in subset],
        "Stepstack, on Aider's tasks": [row for row in of("stepstack") if row["task"] in subset],
    }
    print("| Contender | Solved | Wrong change left | Of them red | Calls | Tokens | Seconds |")
    print("|---" * 7 + "|")
    for name, rows in groups.items():
        if rows:
            solved, wrong, red = (sum(r[key] for r in rows) for key in ("solved", "wrong", "red"))
            timed = [row["seconds"] for row in rows if row["seconds"] is not None]
            cells = [
                *(name, _share(solved, len(rows)), str(wrong), str(red)),
                _mean([row["calls"] for row in rows]),
                _mean([sum(row["tokens"]) for row in rows]),
                f"{_mean(timed)} (of {len(timed)})" if timed else "",
            ]
            print(f"| {' | '.join(cells)} |")


def print_kinds(results: list[Row]) -> None:
    """Print what was solved of each kind of fault, which is the last part of a task's name."""
    print("\n| Fault | Resampling | Stepstack | Of them without a call |\n|---|---|---|---|")
    for kind in sorted({row["task"].rpartition("-")[2] for row in results if "-" in row["task"]}):
        rows = [row for row in results if row["task"].endswith(f"-{kind}")]
        sides = [
            [r for r in rows if r["contender"] == name] for name in ("resampling", "stepstack")
        ]
        cells = [f"{sum(row['solved'] for row in side)} of {len(side)}" for side in sides]
        unasked = sum(row["solved"] and not row["calls"] for row in sides[1])
        print(f"| {kind} | {' | '.join(cells)} | {unasked} |")


def _first_sample(row: Row) -> Row:
    """What resampling's first answer would have left, had nobody run the tests."""
    red = row["calls"] > 1 and row["first_reply_edited"]
    outcome = {} if row["calls"] == 1 else {"solved": False, "wrong": red, "red": red}
    return row | outcome | {"calls": 1, "tokens": row["tokens"][:1], "seconds": None}


def _share(successes: int, trials: int) -> str:
    low, high = wilson(successes, trials)
    return f"{successes} of {trials} ({low:.0%} to {high:.0%})"


def _mean(values: list[float]) -> str:
    margin = 1.96 * (statistics.stdev(values) if values[1:] else 0) / math.sqrt(len(values))
    digits = 1 if statistics.mean(values) < 10 else 0
    return f"{statistics.mean(values):,.{digits}f} ± {margin:,.{digits}f}"
