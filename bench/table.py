#!/usr/bin/env python3
"""Print the rows that `--json FILE` saved as the table of docs/performance.md.

    python bench/table.py FILE

A later timing of an engine takes the place of an earlier one.
"""

import json
import sys
from pathlib import Path

PEERS = ("v2", "core")


def rounded(number: float) -> str:
    return f"{number:.{2 if number < 10 else 1 if number < 100 else 0}f}"


def compared(theirs: dict | None, ours: dict) -> tuple[str, str]:
    """A peer's seconds, and how many times faster Headrace is."""
    if theirs is None:
        return "", ""
    if "over" in theirs:
        return f"over {theirs['over']:g}", f"over {theirs['over'] / ours['seconds']:.0f}x"
    if "seconds" not in theirs:
        return "fails", ""
    if theirs.get("work") != ours.get("work"):
        return "differs", ""
    ratio = theirs["seconds"] / ours["seconds"]
    return rounded(theirs["seconds"]), f"{ratio:.{2 if ratio < 1.2 else 1 if ratio < 20 else 0}f}x"


def main() -> None:
    inputs: dict[str, dict[str, dict]] = {}
    for line in Path(sys.argv[1]).read_text().splitlines():
        row = json.loads(line)
        inputs.setdefault(row["input"], {}).setdefault(row["workload"], {}).update(row)
    print("| Input | Workload | Headrace | dbt v2 | dbt-core | Against v2 | Against dbt-core |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    for label, rows in inputs.items():
        for number, (workload, row) in enumerate(rows.items()):
            ours = row["headrace"]
            seconds, ratios = zip(*(compared(row.get(peer), ours) for peer in PEERS), strict=True)
            cells = ["" if number else label, workload, rounded(ours["seconds"]), *seconds, *ratios]
            print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
