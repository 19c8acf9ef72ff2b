"""What parsing a file may depend on, beside the file. Each input has a key and a current value."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING

from headrace.context.runtime import Runtime
from headrace.core.errors import nearest
from headrace.core.files import digest
from headrace.core.nodes import Config
from headrace.core.resources import Doc
from headrace.parse.facts import Patch

if TYPE_CHECKING:
    from headrace.parse.configs import Configs

# Every file that is rendered reads this key: the project files, the target, the macros' names.
PROJECT = "project:"


class Inputs:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.docs: dict[str, list[Doc]] = {}
        self.patches: dict[str, Patch] = {}
        self.source_overrides: dict[str, Config] = {}
        self._configs: Configs | None = None
        self._values: dict[str, str] = {}
        self._near_misses: dict[tuple[str, int], str | None] = {}

    @property
    def configs(self) -> "Configs":
        if self._configs is None:
            from headrace.parse.configs import Configs

            self._configs = Configs(self.runtime.workspace)
        return self._configs

    def near_miss(self, key: str, known: Collection[str]) -> str | None:
        if (key, id(known)) not in self._near_misses:
            self._near_misses[key, id(known)] = nearest(key, known, 0.8)
        return self._near_misses[key, id(known)]

    def find_doc(self, name: str, package: str | None, asker: str) -> Doc | None:
        found = {doc.package_name: doc for doc in self.docs.get(name, ())}
        order = [package] if package else [self.runtime.macros.root, asker, *found]
        return next((found[each] for each in order if each in found), None)

    def current(self, keys: Iterable[str]) -> dict[str, str]:
        values = self._values
        return {key: values.get(key) or self._compute(key) for key in keys}

    def unchanged(self, reads: Mapping[str, str]) -> bool:
        values = self._values
        for key, value in reads.items():  # noqa: SIM110 (twice as fast as all())
            if (values.get(key) or self._compute(key)) != value:
                return False
        return True

    def _compute(self, key: str) -> str:
        kind, _, name = key.partition(":")
        if kind == "patch":
            patch = self.patches.get(name)
            value = patch.digest if patch else "none"
        else:
            value = digest(repr(self._value(kind, name)))
        self._values[key] = value
        return value

    def _value(self, kind: str, name: str) -> object:
        runtime = self.runtime
        workspace, invocation = runtime.workspace, runtime.invocation
        match kind:
            case "project":
                projects = [
                    (
                        p.prefix,
                        [(k, v, p.unrendered[k]) for k, v in p.rendered.items() if k != "vars"],
                    )
                    for p in workspace.projects.values()
                ]
                return projects, workspace.target, list(runtime.manifest.macros)
            case "var":
                package, _, name = name.partition(":")
                variables = workspace.variables(package)
                return name in variables, variables.get(name)
            case "root":
                return workspace.projects[name].root
            case "env":
                return invocation.env.get(name)
            case "flag":
                return getattr(invocation.flags, name)
            case "doc":
                return [(doc.unique_id, doc.block_contents) for doc in self.docs.get(name, ())]
            case "override":
                return self.source_overrides.get(name)
            case "invocation":
                return invocation.id
        macro = runtime.manifest.macros.get(kind)
        return macro and macro.macro_sql
