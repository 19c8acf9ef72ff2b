"""The table that a team goes through when it reviews its exposures."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from headrace.core.errors import Failure
from headrace.core.resources import Exposure
from headrace.core.text_table import text_table
from headrace.impact.owners import by_maturity, owner_text, owner_values
from headrace.impact.wording import one_line, prose
from headrace.project.git import Git
from headrace.rules.engine import Run
from headrace.rules.formats import as_json, finding_data
from headrace.rules.report import Report

_HEADER = ("exposure", "type", "maturity", "owner", "url", "last change", "findings")
_BLAMED = re.compile(r"^([0-9a-f]{40,}) \d+ \d+.*\n(?:[^\t].*\n)*?committer-time (\d+)$", re.M)
_UNCOMMITTED = "uncommitted"


def review(run: Run, report: Report, exposures: Iterable[Exposure], form: str) -> str:
    findings: dict[str | None, list[dict[str, Any]]] = {}
    for data in map(finding_data, report.items):
        findings.setdefault(data["unique_id"], []).append(data)
    dates: dict[str, list[str]] = {}
    rows = [
        {
            "unique_id": each.unique_id,
            "name": each.name,
            "type": each.type,
            "maturity": each.maturity,
            "owner": {key: owner_values(each.owner, key) for key in ("name", "email")},
            "url": each.url,
            "depends_on": each.parents,
            "last_change": _last_change(run, each, dates),
            "findings": findings.get(each.unique_id, []),
        }
        for each in sorted(exposures, key=by_maturity)
    ]
    general = [data for data in findings.get(None, []) if data["category"] == "exposures"]
    if form == "json":
        return as_json({"version": 1, "exposures": rows, "findings": general})
    if not rows:
        return "There are no exposures."
    escape = prose if form == "markdown" else one_line
    table = text_table(_HEADER, ([escape(cell or "") for cell in _cells(row)] for row in rows))
    return "\n\n".join([table, *(escape(data["message"]) for data in general)])


def _cells(row: dict[str, Any]) -> list[Any]:
    owner = owner_text(row["owner"])
    rules = ", ".join(dict.fromkeys(finding["rule"] for finding in row["findings"]))
    return [row["name"], row["type"], row["maturity"], owner, row["url"], row["last_change"], rules]


def _last_change(run: Run, exposure: Exposure, dates: dict[str, list[str]]) -> str | None:
    """The day of the latest commit to the exposure's own lines. `dates` keeps each file's."""
    file = run.project.manifest.file_of(exposure)
    if file not in dates:
        git = Git(run.project.root, run.project.runtime.invocation.env)
        try:
            blame = git.run("blame", "--line-porcelain", "--no-textconv", "--", file)
        except Failure:  # No git, no repository, or a file that was never added.
            blame = ""
        dates[file] = [
            datetime.fromtimestamp(int(time), UTC).date().isoformat()
            if int(commit, 16)
            else _UNCOMMITTED
            for commit, time in _BLAMED.findall(blame)
        ]
    first, last = run.places.span(exposure)
    return max(dates[file][first - 1 : last], default=None)
