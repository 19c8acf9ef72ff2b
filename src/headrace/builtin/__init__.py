"""dbt's built-in macros and materializations, written in Python under dbt's names."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from headrace.warehouses.dialect import Dialect

_MODULES = (
    "contracts",
    "cross_database",
    "data_tests",
    "functions",
    "incremental_sql",
    "naming",
    "relations",
    "statements",
    "toolkit",
    "materializations.incremental",
    "materializations.models",
    "materializations.seed",
    "materializations.snapshot",
    "materializations.test",
)


def built_ins(dialect: Dialect) -> dict[str, Callable[..., Any]]:
    from headrace.builtin.registry import MACROS, without_scope

    for module in _MODULES:
        import_module(f"{__name__}.{module}")
    own = {f"{dialect.name}__{name}": without_scope(f) for name, f in dialect.macros().items()}
    for name in dialect.materializations:
        own[f"materialization_{name}_{dialect.name}"] = MACROS[f"materialization_{name}_default"]
    return MACROS | own
