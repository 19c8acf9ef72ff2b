"""Tie each unit test to its model, once for every version, and to its fixture files."""

from typing import Any

from msgspec.structs import replace

from headrace.core.errors import ProjectError, suggestion
from headrace.core.manifest import Manifest
from headrace.core.nodes import DependsOn, Model
from headrace.core.resources import UnitTest
from headrace.core.values import as_list
from headrace.parse.dbt_checksums import unit_test_checksum
from headrace.parse.facts import Facts
from headrace.project.discovery import File


def link_unit_tests(manifest: Manifest, parsed: list[tuple[File, Facts]]) -> None:
    fixtures = {(f.package, f.stem): facts.fixture for f, facts in parsed if f.kind == "fixture"}
    for file, facts in parsed:
        for test in facts.unit_tests:
            try:
                _link(manifest, test, fixtures)
            except ProjectError as error:
                raise error.at(file.shown, test.name) from None


def _link(manifest: Manifest, test: UnitTest, fixtures: dict[tuple[str, str], Any]) -> None:
    named = [node for node in manifest.by_ref.get(test.model, ()) if isinstance(node, Model)]
    models = [model for model in named if model.package_name == test.package_name] or named
    if not test.enabled or (not models and test.model in manifest.disabled_by_name):
        test.config["enabled"] = False
        manifest.disabled.setdefault(test.unique_id, []).append(test)
        return
    if not models:
        message = (
            f"The unit test '{test.name}' is for the model '{test.model}', which was not found."
        )
        raise ProjectError(message, hint=suggestion(test.model, manifest.by_ref))
    for fixture in (*test.given, test.expect):
        if fixture.fixture:
            if (test.package_name, fixture.fixture) not in fixtures:
                hint = suggestion(fixture.fixture, [name for _, name in fixtures])
                raise ProjectError(f"There is no fixture named '{fixture.fixture}'.", hint=hint)
            fixture.rows = fixtures[test.package_name, fixture.fixture]
    test.checksum = unit_test_checksum(test)
    include, exclude = (
        [str(v) for v in as_list((test.versions or {}).get(key))] for key in ("include", "exclude")
    )
    for model in models:
        if (include and str(model.version) not in include) or str(model.version) in exclude:
            continue
        key = test.unique_id if model.version is None else f"{test.unique_id}_v{model.version}"
        if key in manifest.unit_tests:
            raise ProjectError(f"The model '{test.model}' has two unit tests named '{test.name}'.")
        manifest.unit_tests[key] = replace(
            test,
            unique_id=key,
            version=model.version,
            schema=model.schema,
            depends_on=DependsOn(nodes=[model.unique_id]),
        )
