"""How often the file that a real fix changed is among the first that Stepstack ranks.

    python -m benchmarks.find_the_file REQUESTS.jsonl

Each line has `id`, `release` (a PyPI pin), `file` and `request`. A hash of the id splits the lines
in two: tune with `--half tuning`, and trust the held-out half.
"""

import argparse
import hashlib
import json
from collections import defaultdict
from pathlib import Path

from benchmarks.sdists import cache_folder, fetch_sdist
from stepstack.context.index.project_index import Index
from stepstack.context.index.query import Query
from stepstack.context.index.segment import FORMAT
from stepstack.context.render.selection import select
from stepstack.core.cancel import CancelToken
from stepstack.core.tokens import estimate_tokens
from stepstack.workspace.workspace import Workspace

HALVES = ("tuning", "held-out")


def half_of(row):
    return HALVES[hashlib.sha256(row["id"].encode()).digest()[0] % 2]


def open_release(release):
    root = fetch_sdist(release)
    return Index(cache_folder() / f"index-{FORMAT}" / root.name), Workspace(root).snapshot()


def measure(rows, budget):
    """One result for each row whose file is in its release."""
    by_release = defaultdict(list)
    for row in rows:
        by_release[row["release"]].append(row)
    for release, its_rows in sorted(by_release.items()):
        index, tree = open_release(release)
        for row in its_rows:
            if row["file"] not in tree.paths:
                continue
            query = Query(row["request"])
            ranked = index.rank(tree, query, CancelToken())
            selection = select(index, tree, query, budget, CancelToken())
            yield row | {
                "place": ranked.index(row["file"]) + 1 if row["file"] in ranked else float("inf"),
                "shown": row["file"] in selection.files,
                "tokens": estimate_tokens(selection.text),
            }


def summary(name, results):
    def share(count):
        return f"{count:>3} ({count / len(results):.0%})".rjust(11)

    firsts = (sum(result["place"] <= first for result in results) for first in (1, 5, 10))
    shown = sum(result["shown"] for result in results)
    tokens = sum(result["tokens"] for result in results) // len(results)
    return f"{name:<9}{len(results):>9}{''.join(map(share, [*firsts, shown]))}{tokens:>13}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("requests", type=Path)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--budget", type=int, default=24_000, help="tokens for the selection")
    parser.add_argument("--misses", action="store_true", help="list those not in the first five")
    options = parser.parse_args()

    rows = [json.loads(line) for line in options.requests.read_text("utf-8").splitlines() if line]
    rows = [row for row in rows if options.half in (None, half_of(row))]
    results = list(measure(rows, options.budget))
    print(f"{'':<9} requests      first     in top 5  in top 10      shown  mean tokens")
    groups = {half: [result for result in results if half_of(result) == half] for half in HALVES}
    for name, group in (groups if options.half else groups | {"all": results}).items():
        if group:
            print(summary(name, group))
    print(f"Skipped, because the release lacks the file: {len(rows) - len(results)}")
    for result in results:
        if options.misses and result["place"] > 5:
            print(result["id"], result["file"], "at", result["place"])


if __name__ == "__main__":
    main()
