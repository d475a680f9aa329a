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
        "resampling": of("resampling"),
        "stepstack": of("stepstack"),
        "aider": of("aider"),
        "stepstack, on aider's tasks": [row for row in of("stepstack") if row["task"] in subset],
    }
    print("| Contender | Solved (95%) | Wrong left | Of them red | Calls | Tokens | Seconds |")
    print("|---" * 7 + "|")
    if samples := groups["resampling"]:
        first = sum(row["solved"] and row["calls"] == 1 for row in samples)
        print(f"| one shot | {_share(first, len(samples))} | | | 1 | | |")
    for name, rows in groups.items():
        if rows:
            solved, wrong, red = (
                sum(row[key] for row in rows) for key in ("solved", "wrong", "red")
            )
            means = [_mean([row[key] for row in rows]) for key in ("calls", "tokens", "seconds")]
            print(
                f"| {name} | {_share(solved, len(rows))} | {wrong} | {red} | {' | '.join(means)} |"
            )


def _share(successes: int, trials: int) -> str:
    low, high = wilson(successes, trials)
    return f"{successes} of {trials} ({low:.0%} to {high:.0%})"


def _mean(values: list[float]) -> str:
    margin = 1.96 * statistics.pstdev(values) / math.sqrt(len(values))
    digits = 1 if statistics.mean(values) < 10 else 0
    return f"{statistics.mean(values):,.{digits}f} ± {margin:,.{digits}f}"
