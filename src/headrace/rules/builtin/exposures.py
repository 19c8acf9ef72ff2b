"""Exposures that someone can be reached about, and that still exist."""

import os
import re
from collections.abc import Iterator

from headrace.core.files import read_text
from headrace.core.nodes import Model
from headrace.impact.owners import owner_values
from headrace.parse.references import is_deprecated
from headrace.rules.project import Project
from headrace.rules.rule import Finding, edge, name_of, rule


def _lacking(project: Project, key: str, hint: str) -> Iterator[Finding]:
    for exposure in project.exposures:
        if not (getattr(exposure, key) or "").strip():
            yield Finding(exposure, f"The exposure '{exposure.name}' has no {key}.", hint)


@rule("exposures")
def exposures_without_owner(project: Project) -> Iterator[Finding]:
    """An exposure's owner lacks a name or an email address.

    The owner is who gets told before a change breaks it.
    """
    for exposure in project.exposures:
        emails = [email for email in owner_values(exposure.owner, "email") if "@" in email]
        for key, given in (("name", owner_values(exposure.owner, "name")), ("email", emails)):
            if not given:
                message = f"The owner of the exposure '{exposure.name}' has no {key}."
                hint = f"Add `{key}` under `owner`. A team's outlasts a person's."
                yield Finding(exposure, message, hint, parts=[key], keys=["owner"])


@rule("exposures")
def exposures_without_url(project: Project) -> Iterator[Finding]:
    """An exposure has no URL.

    Nobody can open it to see whether a change broke it.
    """
    yield from _lacking(project, "url", "Add its `url`.")


@rule("exposures")
def exposures_without_description(project: Project) -> Iterator[Finding]:
    """An exposure has no description.

    Nobody can tell what is lost when it is down.
    """
    yield from _lacking(project, "description", "Say who uses it, and for what.")


@rule("exposures")
def exposures_without_maturity(project: Project) -> Iterator[Finding]:
    """An exposure has no maturity.

    Maturity decides whose breakage comes first.
    """
    yield from _lacking(project, "maturity", "Set `maturity` to high, medium or low.")


@rule("exposures")
def exposures_on_deprecated_models(project: Project) -> Iterator[Finding]:
    """An exposure reads a model, or a version, that has a `deprecation_date`.

    It breaks when the model is removed.
    """
    for exposure in project.exposures:
        for parent in project.parents(exposure):
            if isinstance(parent, Model) and parent.deprecation_date:
                tense = "was" if is_deprecated(parent) else "is"
                message = (
                    f"The exposure '{exposure.name}' reads '{name_of(parent)}', which {tense} to "
                    f"be retired on {parent.deprecation_date[:10]}."
                )
                is_old = parent.version is not None and not parent.is_latest_version
                successor = f"version {parent.latest_version}" if is_old else "another model"
                yield edge(exposure, parent, message, f"Move it to {successor}.")


@rule("exposures", by_default=False)
def exposures_with_too_many_dependencies(project: Project, *, most: int = 10) -> Iterator[Finding]:
    """An exposure reads many models.

    Nearly every change then seems to touch it, and its owner stops listening.
    """
    for exposure in project.exposures:
        if (count := len(exposure.parents)) > most:
            yield Finding(
                exposure,
                f"The exposure '{exposure.name}' has {count} dependencies; the limit is {most}.",
                "List only what it reads directly, or split it.",
                parts=exposure.parents,
                keys=["depends_on"],
            )


@rule("exposures", by_default=False)
def exposures_mostly_high_maturity(
    project: Project, *, percent: float = 80, least_exposures: int = 5
) -> Iterator[Finding]:
    """Nearly all exposures are marked `maturity: high`.

    Maturity then ranks nothing. The rule applies from `least_exposures` exposures on, when more
    than `percent` of them are high.
    """
    count = len(project.exposures)
    high = [exposure for exposure in project.exposures if exposure.maturity == "high"]
    if count >= least_exposures and len(high) * 100 > count * percent:
        yield Finding(
            None,
            f"{len(high)} of the {count} exposures have high maturity.",
            "Keep `high` for those whose failure would wake someone.",
            parts=[exposure.unique_id for exposure in high],
            related=high,
        )


@rule("exposures")
def exposures_with_unknown_owner(project: Project, *, people: str) -> Iterator[Finding]:
    """An exposure's owner is not in the list of current people and teams.

    `people` is a text or CSV file in the project, whose lines or cells are email addresses and
    names, in any letter case. Each of the owner's addresses must be there or, with none, the name.
    """
    text = read_text(os.path.join(project.root, people), people).lower()
    known = {cell.strip(" \r\"'") for cell in re.split(r"[\n,;\t<>]", text)}
    known |= {line.strip() for line in text.splitlines()}
    for exposure in project.exposures:
        owner = exposure.owner
        for who in owner_values(owner, "email") or owner_values(owner, "name"):
            if who.lower() not in known:
                message = (
                    f"The exposure '{exposure.name}' is owned by {who}, who is not in {people}."
                )
                hint = "Find its new owner, or remove the exposure."
                yield Finding(exposure, message, hint, parts=[who.lower()], keys=["owner"])


@rule("exposures")
def exposures_with_dead_url(project: Project, *, seconds: float = 10) -> Iterator[Finding]:
    """An exposure's URL gives no answer, or says that the page is gone.

    This rule runs only with `--online`, and sends one GET to each `http` or `https` URL. The
    statuses 404, 410 and 500 upward count as dead. A redirect or a demand to sign in does not.
    """
    from headrace.rules.links import dead_links

    urls = {exposure.url for exposure in project.exposures if exposure.url}
    dead = dead_links(sorted(urls), seconds)
    for exposure in project.exposures:
        if exposure.url in dead:
            message = f"The URL of the exposure '{exposure.name}' {dead[exposure.url]}."
            hint = "Correct the URL, or remove the exposure."
            yield Finding(exposure, message, hint, keys=["url"])
