"""Project rules. A rule of a project's own needs only the names here."""

from headrace.rules.project import Project
from headrace.rules.rule import Finding, rule

__all__ = ["Finding", "Project", "rule"]
