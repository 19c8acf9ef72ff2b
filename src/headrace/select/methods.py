"""Each selection method: from a value to a test of one member."""

import os
import re
from collections.abc import Callable
from fnmatch import translate
from typing import Any

from headrace.artifacts.saved import Saved
from headrace.context.runtime import Runtime
from headrace.core.errors import UsageError, suggestion
from headrace.core.nodes import GenericTest, Member, Model, Node, version_order
from headrace.core.resources import Exposure, Source, UnitTest
from headrace.core.values import as_list

Test = Callable[[Member], object]
_WILD = re.compile(r"[*?\[\]]")
_BY_TYPE = ("exposure", "metric", "semantic_model", "saved_query", "unit_test", "function")
RESOURCE_TYPES = ("model", "seed", "snapshot", "test", "analysis", "source", *_BY_TYPE)


def is_pattern(value: str) -> bool:
    return _WILD.search(value) is not None


def _glob(pattern: str) -> Callable[[str], object]:
    return re.compile(translate(pattern)).match if is_pattern(pattern) else pattern.__eq__


def _one_of(method: str, value: str, allowed: Any) -> None:
    if value not in allowed:
        hint = suggestion(value, allowed) or f"Use one of {', '.join(allowed)}."
        raise UsageError(f"'{method}:{value}' is not a valid selector.", hint=hint)


class Methods:
    def __init__(self, runtime: Runtime, state: Callable[[], Saved]) -> None:
        self._runtime = runtime
        self._state = state
        self._comparison: Any = None

    def test_for(self, method: str, value: Any) -> Test:
        name, *path = method.split(".")
        if name in _BY_TYPE:
            return self._named(name, str(value))
        if name == "config":
            return self._config(path, value)
        known = [each[3:] for each in dir(self) if each.startswith("by_")]
        if name not in known:
            known += ["config", "selector", *_BY_TYPE]
            hint = suggestion(name, known) or f"The methods are {', '.join(sorted(known))}."
            raise UsageError(f"'{name}' is not a selection method.", hint=hint)
        test: Test = getattr(self, f"by_{name}")(str(value))
        return test

    def by_fqn(self, value: str) -> Test:
        parts = value.split(".")
        fixed = next((i for i, part in enumerate(parts) if is_pattern(part)), len(parts))
        lead, rest = parts[:fixed], _glob(".".join(parts[fixed:])) if parts[fixed:] else None
        as_version = "_".join(parts[-2:])

        def matches(member: Member) -> bool:
            if isinstance(member, Source):
                return False
            fqn = member.fqn
            versioned = type(member) is Model and member.version is not None
            leaf = fqn[-2] if versioned else fqn[-1]
            if leaf == value or (versioned and f"{leaf}_{fqn[-1]}" == as_version):
                return True
            dotted = ".".join(fqn)
            if lead and lead[0] not in dotted:
                return False
            flat = dotted.split(".")
            for names in (flat, flat[1:]):
                if len(names) >= len(parts) and names[:fixed] == lead:
                    if rest is None or rest(".".join(names[fixed:])):
                        return True
                    if len(parts) == 1 and rest(leaf):
                        return True
            return False

        return matches

    def by_tag(self, value: str) -> Test:
        match = _glob(value)
        return lambda member: any(map(match, member.all_tags))

    def by_source(self, value: str) -> Test:
        parts = value.split(".")
        if len(parts) > 3:
            raise UsageError(
                f"'source:{value}' must be source, source.table or package.source.table."
            )
        package, source, table = map(_glob, ["*", *parts, "*"][:3] if len(parts) < 3 else parts)
        return lambda m: (
            isinstance(m, Source)
            and package(m.package_name)
            and source(m.source_name)
            and table(m.name)
        )

    def _named(self, kind: str, value: str) -> Test:
        package, name = map(_glob, value.split(".", 1) if "." in value else ("*", value))
        return lambda m: m.resource_type == kind and package(m.package_name) and name(m.name)

    def by_path(self, value: str) -> Test:
        from glob import glob

        root = self._runtime.workspace.root.root
        found = glob(value, root_dir=root, recursive=True) or glob(
            re.sub(r"\[", "[[]", value), root_dir=root
        )
        paths = {
            os.path.relpath(os.path.join(root, path), root).replace(os.sep, "/") for path in found
        }
        folders = tuple("" if path == "." else f"{path}/" for path in paths)

        def matches(member: Member) -> bool:
            file = member.original_file_path
            patch = (getattr(member, "patch_path", None) or "").partition("://")[2]
            return file in paths or patch in paths or file.startswith(folders)

        return matches

    def by_file(self, value: str) -> Test:
        match = _glob(value)

        def matches(member: Member) -> object:
            name = member.original_file_path.rpartition("/")[2]
            return match(name) or match(name.rpartition(".")[0])

        return matches

    def by_package(self, value: str) -> Test:
        match = _glob(self._runtime.manifest.project_name if value == "this" else value)
        return lambda member: match(member.package_name)

    def _config(self, path: list[str], value: Any) -> Test:
        wanted = str(value).lower() if path == ["severity"] else str(value)

        def equals(found: Any) -> bool:
            if isinstance(found, bool) or path == ["severity"]:
                return str(found).lower() == wanted.lower()
            return found is not None and str(found) == wanted

        def matches(member: Member) -> bool:
            found: Any = member.config if isinstance(member, (Node, Source)) else None
            for key in path:
                found = found.get(key) if isinstance(found, dict) else None
            return any(map(equals, as_list(found)))

        return matches

    def by_resource_type(self, value: str) -> Test:
        _one_of("resource_type", value, (*RESOURCE_TYPES, "operation"))
        return lambda member: member.resource_type == value

    def by_test_name(self, value: str) -> Test:
        match = _glob(value)
        return lambda m: (
            match(m.test_metadata.name)
            if isinstance(m, GenericTest)
            else isinstance(m, UnitTest) and match(m.name)
        )

    def by_test_type(self, value: str) -> Test:
        tests: dict[str, Test] = {
            "generic": lambda m: isinstance(m, GenericTest),
            "schema": lambda m: isinstance(m, GenericTest),
            "singular": lambda m: m.resource_type == "test" and not isinstance(m, GenericTest),
            "data": lambda m: m.resource_type == "test",
            "unit": lambda m: isinstance(m, UnitTest),
        }
        _one_of("test_type", value, tests)
        return tests[value]

    def by_group(self, value: str) -> Test:
        match = _glob(value)
        return lambda member: (group := member.config.get("group")) and match(group)

    def by_access(self, value: str) -> Test:
        _one_of("access", value, ("private", "protected", "public"))
        return lambda member: isinstance(member, Model) and member.access == value

    def by_version(self, value: str) -> Test:
        _one_of("version", value, ("latest", "prerelease", "old", "none"))

        def standing(model: Model) -> str:
            if model.version is None or model.latest_version is None:
                return "none"
            if model.is_latest_version:
                return "latest"
            newer = version_order(model.version) > version_order(model.latest_version)
            return "prerelease" if newer else "old"

        return lambda member: isinstance(member, Model) and standing(member) == value

    def by_maturity(self, value: str) -> Test:
        _one_of("maturity", value, ("high", "medium", "low"))
        return lambda member: isinstance(member, Exposure) and member.maturity == value

    def by_exposure_type(self, value: str) -> Test:
        _one_of("exposure_type", value, ("dashboard", "notebook", "analysis", "ml", "application"))
        return lambda member: isinstance(member, Exposure) and member.type == value

    def by_owner(self, value: str) -> Test:
        """Exposures by their owner's name or email; a space in a name may be written `_`."""
        match = _glob(value.lower())

        def matches(member: Member) -> bool:
            owner = member.owner if isinstance(member, Exposure) else {}
            names = [str(n).lower() for key in ("name", "email") for n in as_list(owner.get(key))]
            return any(match(name) or match(name.replace(" ", "_")) for name in names)

        return matches

    def by_state(self, value: str) -> Test:
        from headrace.select.state import Comparison

        self._comparison = self._comparison or Comparison(self._runtime, self._state().manifest)
        tests: dict[str, Test] = self._comparison.tests()
        _one_of("state", value, tests)
        if value in ("modified", "unmodified", "modified.contract"):
            self._comparison.check_contracts()
        return tests[value]

    def by_result(self, value: str) -> Test:
        statuses = (
            "success",
            "error",
            "fail",
            "warn",
            "pass",
            "skipped",
            "no-op",
            "partial success",
        )
        _one_of("result", value, statuses)
        found = {r.unique_id for r in self._state().run_results.results if r.status == value}
        return lambda member: member.unique_id in found

    def by_source_status(self, value: str) -> Test:
        _one_of("source_status", value, ("fresher",))
        before = {r.unique_id: r.max_loaded_at for r in self._state().sources.results}
        fresher = {
            result.unique_id
            for result in Saved(self._runtime.workspace.target_folder).sources.results
            if result.max_loaded_at
            and ((old := before.get(result.unique_id)) is None or result.max_loaded_at > old)
        }
        return lambda member: member.unique_id in fresher
