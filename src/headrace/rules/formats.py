"""A report as text, JSON, SARIF, GitHub annotations or Markdown."""

import os
import re
from typing import Any
from urllib.parse import quote

import msgspec

from headrace import __version__
from headrace.core.files import digest
from headrace.core.text_table import text_table
from headrace.core.values import plural
from headrace.impact.wording import listed, one_line, prose
from headrace.project.paths import is_within
from headrace.rules.project import Coverage
from headrace.rules.report import Item, Report
from headrace.rules.rule import Severity

_LEVELS: dict[Severity, str] = {"error": "error", "warn": "warning", "info": "note"}
# A comment on a pull request holds 65,536 characters.
_MARKDOWN_CHARACTERS = 50_000
_CAUSES = 5


def render(report: Report, form: str, root: str, cwd: str) -> str:
    """Text has paths from `cwd`, JSON from the project, and the others from the repository."""
    if form == "text":
        return _text(report, _lead(root, cwd if is_within(root, cwd) else root))
    if form == "json":
        return as_json(_data(report))
    lead = _lead(root, _repository(root))
    return {"sarif": _sarif, "github": _github, "markdown": _markdown}[form](report, lead)


def _lead(root: str, start: str) -> str:
    path = os.path.relpath(root, start).replace(os.sep, "/")
    return "" if path == "." else f"{path}/"


def _repository(root: str) -> str:
    folder = root
    while not os.path.exists(os.path.join(folder, ".git")):
        if os.path.dirname(folder) == folder:
            return root
        folder = os.path.dirname(folder)
    return folder


def as_json(data: Any) -> str:
    return msgspec.json.format(msgspec.json.encode(data, enc_hook=str)).decode()


def _verdict(report: Report) -> str:
    counts = [plural(n, word) for level, word in _LEVELS.items() if (n := report.count(level))]
    quiet = ((report.exempted, "exempted"), (report.baselined, "in the baseline"))
    aside = ", ".join(f"{count} {words}" for count, words in quiet if count)
    found = f"Found {', '.join(counts)}" if counts else "No findings"
    return f"{found} from {plural(len(report.rules), 'rule')}" + (f" ({aside})." if aside else ".")


def _notes(report: Report) -> list[str]:
    tests, descriptions = report.tests, report.descriptions
    notes = [
        f"Coverage of {plural(tests.models, 'model')}: {tests.percent:g}% tested, "
        f"{descriptions.percent:g}% described."
    ]
    by_cause: dict[str, list[str]] = {}
    for key, cause in sorted(report.untraced.items()):
        by_cause.setdefault(cause.rstrip("."), []).append(key.split(".", 2)[2])
    for cause, names in list(by_cause.items())[:_CAUSES]:
        each = "for each, " * (len(names) > 1)
        note = f"The columns of {listed(names)} could not be traced, and were not checked"
        notes.append(one_line(f"{note}: {each}{cause}."))
    if others := sum(map(len, list(by_cause.values())[_CAUSES:])):
        notes.append(f"Nor could those of {others} more. --format json gives every cause.")
    if report.count("error") and not report.has_baseline:
        notes.append("To accept today's findings and fail only on new ones, use --update-baseline.")
    if report.fixed:
        notes.append(f"Fixed since the baseline: {report.fixed}. --update-baseline locks that in.")
    return notes


def _summary(report: Report) -> list[str]:
    rows = [(t.rule, t.category, t.severity, t.count) for t in report.summary if t.count]
    return [text_table(("rule", "category", "severity", "count"), rows), ""] if rows else []


def _text(report: Report, lead: str) -> str:
    lines = []
    for item in report.items:
        about, level = item.diagnostic, _LEVELS[item.found.severity]
        lines.append(
            one_line(f"{lead}{about.file}:{about.line}: {level}[{about.code}] {about.message}")
        )
        lines += [one_line(f"  hint: {about.hint}")] if about.hint else ()
    return "\n".join(
        [*lines, *[""] * bool(lines), *_summary(report), *_notes(report), _verdict(report)]
    )


def _fingerprint(item: Item) -> str:
    return digest(repr(sorted(item.found.entries)))


def finding_data(item: Item) -> dict[str, Any]:
    found, about, subject = item.found, item.diagnostic, item.found.finding.subject
    return {
        "rule": about.code,
        "category": found.rule.category,
        "severity": found.severity,
        "unique_id": subject and subject.unique_id,
        "column": found.finding.column,
        "file": about.file,
        "line": about.line,
        "message": about.message,
        "hint": about.hint,
        "details": found.rule.details(found.finding),
    }


def _data(report: Report) -> dict[str, Any]:
    def coverage(of: Coverage) -> dict[str, Any]:
        return {
            "models": of.models,
            "covered": of.covered,
            "percent": of.percent,
            "by_layer": of.by_layer,
        }

    return {
        "version": 1,
        "findings": list(map(finding_data, report.items)),
        "summary": report.summary,
        "coverage": {
            "tests": coverage(report.tests),
            "documentation": coverage(report.descriptions),
        },
        "exempted": report.exempted,
        "baselined": report.baselined,
        "untraced": report.untraced,
    }


def _whole_message(item: Item) -> str:
    return " ".join(filter(None, (item.diagnostic.message, item.diagnostic.hint)))


def _sarif(report: Report, lead: str) -> str:
    rules = [
        {
            "id": rule.name,
            "shortDescription": {"text": rule.summary},
            "help": {"text": rule.text, "markdown": rule.text},
            "defaultConfiguration": {"level": _LEVELS.get(rule.severity, "none")},
            "properties": {"tags": [rule.category]},
        }
        for rule in report.rules.values()
    ]
    indexes = {name: index for index, name in enumerate(report.rules)}
    results = [
        {
            "ruleId": item.diagnostic.code,
            "ruleIndex": indexes[item.diagnostic.code],
            "level": _LEVELS[item.found.severity],
            # In SARIF, square brackets start a link.
            "message": {"text": re.sub(r"[\[\]]", r"\\\g<0>", _whole_message(item))},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": quote(f"{lead}{item.diagnostic.file}")},
                        "region": {"startLine": item.diagnostic.line},
                    }
                }
            ],
            "partialFingerprints": {"headrace/v1": _fingerprint(item)},
        }
        for item in report.items
    ]
    coverage = {
        "testCoverage": report.tests.percent,
        "documentationCoverage": report.descriptions.percent,
    }
    driver = {"name": "headrace", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "results": results, "properties": coverage}
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return as_json({"$schema": schema, "version": "2.1.0", "runs": [run]})


def _github(report: Report, lead: str) -> str:
    def escaped(text: object, special: str) -> str:
        return re.sub(f"[{special}]", lambda found: f"%{ord(found[0]):02X}", one_line(text))

    lines = []
    for item in report.items:
        about, level = item.diagnostic, _LEVELS[item.found.severity].replace("note", "notice")
        file, title = (escaped(each, "%:,") for each in (f"{lead}{about.file}", about.code))
        message = escaped(_whole_message(item), "%")
        lines.append(f"::{level} file={file},line={about.line},title={title}::{message}")
    return "\n".join([*lines, *_summary(report), *_notes(report), _verdict(report)])


def _markdown(report: Report, lead: str) -> str:
    lines = ["## Project checks", "", _verdict(report), "", *_summary(report)]
    lines += [line for note in _notes(report) for line in (prose(note), "")]
    if report.items:
        lines += [
            "| Place | Severity | Rule | Finding | Remedy |",
            "| --- | --- | --- | --- | --- |",
        ]
    room = _MARKDOWN_CHARACTERS
    ordered = sorted(report.items, key=lambda item: list(_LEVELS).index(item.found.severity))
    for index, item in enumerate(ordered):
        about = item.diagnostic
        place, level = f"{lead}{about.file}:{about.line}", item.found.severity
        cells = (f"'{place}'", level, about.code, about.message, about.hint or "")
        line = f"| {' | '.join(map(prose, cells))} |"
        if (room := room - len(line)) < 0:
            lines += ["", f"And {len(ordered) - index} more. `headrace check` lists them all."]
            break
        lines.append(line)
    return "\n".join(lines).rstrip()
