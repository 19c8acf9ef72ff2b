"""The checks' own settings."""

from collections.abc import Iterator

from headrace.rules.project import Project
from headrace.rules.rule import Finding, rule


@rule("upkeep", severity="warn")
def stale_exemptions(project: Project) -> Iterator[Finding]:
    """An exemption matches no finding, or has expired.

    One that matches nothing is misspelt or no longer needed, and would hide a later fault. One
    that has expired no longer applies. Only the exemptions of the rules that ran are judged.
    """
    for exemption in project.exemptions:
        lead = f"The exemption of {exemption.text} from {exemption.rule}"
        if exemption.expired:
            message, hint = f"{lead} expired on {exemption.expired}.", "Remove it, or extend it."
        elif not exemption.is_used:
            message, hint = f"{lead} matches nothing.", "Correct it, or remove it."
        else:
            continue
        yield Finding(
            exemption.holder,
            message,
            hint,
            parts=[f"{exemption.rule}: {exemption.text}"],
            keys=exemption.keys,
            line=exemption.line,
            file=exemption.file,
        )
