"""Import a dbt adapter plugin, and none of dbt-core, which shares its top-level package."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from headrace.core.errors import UsageError

if TYPE_CHECKING:
    from headrace.warehouses._hosted.dialect import Hosted


class Plugin(NamedTuple):
    adapter: Any
    credentials: Any
    # Folders of macros. A later one's macros win.
    folders: list[str]


class _WithoutCore:
    """The shared macros' package looks for dbt-core, and does without it."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        top, _, rest = name.partition(".")
        if top == "dbt" and rest.partition(".")[0] not in ("", "adapters", "include"):
            raise ModuleNotFoundError(f"Headrace does not import dbt-core ({name})", name=name)


def is_installed(name: str) -> bool:
    try:
        return find_spec(f"dbt.adapters.{name}") is not None
    except ModuleNotFoundError:
        return False


def load(dialect: "Hosted") -> Plugin:
    install = f"Run `pip install {dialect.plugin}` in the environment that holds Headrace."
    if not is_installed(dialect.name):
        raise UsageError(
            f"Running on {dialect.title} needs {dialect.plugin}, which is not installed.",
            hint=install,
        )
    finder = _WithoutCore()
    sys.meta_path.insert(0, finder)
    try:
        shared = import_module("dbt.include.global_project").PACKAGE_PATH
        *inherited, own = (
            import_module(f"dbt.adapters.{name}").Plugin
            for name in (*reversed(dialect.inherits), dialect.name)
        )
    except ImportError as error:
        raise UsageError(f"Cannot load {dialect.plugin}: {error}.", hint=install) from None
    finally:
        sys.meta_path.remove(finder)
    folders = [shared, *(str(each.include_path) for each in (*inherited, own))]
    return Plugin(own.adapter, own.credentials, folders)
