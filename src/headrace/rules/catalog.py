"""Every rule that a project can use: the built-in ones, and its own."""

import os
import traceback
from collections.abc import Iterable, Iterator
from importlib import import_module
from types import ModuleType

from headrace.context.runtime import Runtime
from headrace.core.errors import Failure, ProjectError, suggestion
from headrace.core.files import read_text
from headrace.core.values import as_list
from headrace.rules.rule import Rule

_MODULES = (
    *("modeling", "testing", "documentation", "structure", "performance", "governance"),
    *("contracts", "exposures", "columns", "sensitive", "general", "general_code", "upkeep"),
)


class Catalog:
    def __init__(self, runtime: Runtime | None = None) -> None:
        """Without a project, only the built-in rules."""
        modules = [import_module(f"headrace.rules.builtin.{name}") for name in _MODULES]
        self.rules = {rule.name: rule for module in modules for rule in _rules_in(module)}
        for rule in _own_rules(runtime) if runtime else ():
            if other := self.find(rule.name):
                where = f"is in {other.file}" if other.file else "is built in"
                message = f"Another rule named '{other.name}' {where}."
                raise ProjectError(
                    message, file=rule.file, near=[rule.name], hint="Rename this one."
                )
            self.rules[rule.name] = rule

    def find(self, name: str) -> Rule | None:
        return self.rules.get(name) or self.rules.get(name.removeprefix("fct_"))

    def named(self, name: object, file: str | None = None, line: int | None = None) -> Rule:
        """A rule by name, with or without the package's `fct_`. `file` is where the name is."""
        if rule := self.find(str(name)):
            return rule
        hint = suggestion(str(name).removeprefix("fct_"), self.rules)
        raise ProjectError(
            f"There is no rule named '{name}'.",
            file=file,
            line=line,
            near=[name],
            hint=hint or "`headrace check --explain all` lists the rules.",
        )


def _rules_in(module: ModuleType) -> list[Rule]:
    found = (value for value in vars(module).values() if isinstance(value, Rule))
    return [rule for rule in found if rule.check.__module__ == module.__name__]


def _own_rules(runtime: Runtime) -> Iterator[Rule]:
    root = runtime.workspace.root
    files = sorted(set(_files(root.root, as_list(root.rendered.get("check-paths") or "checks"))))
    for file in files:
        if file.endswith(".py"):
            yield from _python_rules(root.root, file)
    if any(file.endswith(".sql") for file in files):
        from headrace.rules.sql_checks import sql_rules

        yield from sql_rules(runtime, files)


def _files(root: str, folders: Iterable[object]) -> Iterator[str]:
    for top in folders:
        for folder, inner, names in os.walk(os.path.join(root, str(top))):
            inner[:] = [name for name in inner if name[0] != "."]
            paths = (os.path.join(folder, name) for name in names if name[0] not in ".#~")
            yield from (os.path.relpath(path, root).replace(os.sep, "/") for path in paths)


def _python_rules(root: str, file: str) -> list[Rule]:
    # Not imported, so that nothing is left in sys.modules or written beside the file. It borrows
    # a loaded module's name, because dataclasses look a class's module up there.
    module = ModuleType("builtins")
    module.__file__ = os.path.join(root, file)
    source = read_text(module.__file__, file)
    try:
        exec(compile(source, file, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise placed(error, file) from None
    rules = _rules_in(module)
    for rule in rules:
        rule.file = file
    return rules


def placed(error: BaseException, file: str) -> Failure:
    """An error in a project's own Python, at the last line of `file` that it passed through."""
    frames = traceback.walk_tb(error.__traceback__)
    lines: list[int | None] = [line for frame, line in frames if frame.f_code.co_filename == file]
    line = error.lineno if isinstance(error, SyntaxError) and not lines else (lines or [None])[-1]
    return ProjectError(f"{type(error).__name__}: {error}", file=file, line=line)
