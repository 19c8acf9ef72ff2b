"""Breaking changes to enforced contracts, and who reads the models that have them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from headrace.artifacts.saved import SavedManifest, SavedMember
from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, ProjectError
from headrace.core.nodes import Model
from headrace.warehouses.types import Types

_CAN_ENFORCE = ("table", "incremental")


class ContractChange(NamedTuple):
    message: str
    column: str | None = None
    # For a column: removed, narrower, different, wider, or grown (wider under the same name).
    how: str = ""


def _constraints(model: SavedMember | Model) -> set[str]:
    found = [(name, k) for name, column in model.columns.items() for k in column.constraints]
    found += [(", ".join(k.columns), k) for k in model.constraints]
    return {f"{k.type} ({k.expression or on})" + f" to {k.to}" * bool(k.to) for on, k in found}


def contract_shape(model: SavedMember | Model, types: Types) -> Any:
    if not (model.contract and model.contract.enforced):
        return None
    columns = {name: types.parse(str(column.data_type)) for name, column in model.columns.items()}
    return columns, _constraints(model), model.config.get("materialized") in _CAN_ENFORCE


def contract_changes(old: SavedMember, new: Model | None, types: Types) -> Iterator[ContractChange]:
    """How a model falls short of the contract that it had, if it had one."""
    if not (old.contract and old.contract.enforced):
        return
    if new is None:
        if not old.deprecation_date or moment(old.deprecation_date) > datetime.now(UTC):
            yield ContractChange("the model was removed or disabled before its deprecation date")
        return
    if not new.contract.enforced:
        yield ContractChange("the contract is no longer enforced")
    columns = {name.lower(): column for name, column in new.columns.items()}
    for name, column in old.columns.items():
        if name.lower() not in columns:
            yield ContractChange(f"the column '{name}' was removed", name, "removed")
            continue
        before, now = str(column.data_type), str(columns[name.lower()].data_type)
        change = types.change(before, now)
        if change == "wider" and types.parse(before).name == types.parse(now).name:
            yield ContractChange(f"the column '{name}' grew from {before} to {now}", name, "grown")
        elif change != "same":
            yield ContractChange(
                f"the column '{name}' changed from {before} to {now}", name, change
            )
    if old.config.get("materialized") in _CAN_ENFORCE:
        kept = _constraints(new) if new.materialized in _CAN_ENFORCE else set()
        for constraint in sorted(_constraints(old) - kept):
            yield ContractChange(f"the constraint {constraint} is no longer enforced")


def moment(deprecation_date: str) -> datetime:
    return datetime.fromisoformat(deprecation_date).astimezone(UTC)


def check_contracts(runtime: Runtime, saved: SavedManifest) -> None:
    """As in dbt, a breaking change is an error in a versioned model and a warning in any other."""
    manifest = runtime.manifest
    for key, old in saved.nodes.items():
        if old.resource_type != "model":
            continue
        node = manifest.nodes.get(key)
        new = node if isinstance(node, Model) else None
        changes = contract_changes(old, new, runtime.dialect.types)
        lines = [f"  - {change.message}" for change in changes if change.how != "grown"]
        if not lines:
            continue
        for reader in (
            sorted(manifest.graph.descendants([key]) & manifest.exposures.keys()) if new else ()
        ):
            exposure = manifest.exposures[reader]
            owner = ", ".join(
                str(exposure.owner[k]) for k in ("name", "email") if exposure.owner[k]
            )
            lines.append(f"  The exposure '{exposure.name}' ({owner}) reads from it.")
        message = "\n".join([f"Breaking change to the contract of {key}:", *lines])
        file = manifest.patch_file_of(new) if new else None
        hint = "Make the change in a new version of the model."
        if old.version is not None:
            raise ProjectError(message, file=file, near=[old.name], hint=hint)
        runtime.invocation.warn(Diagnostic(message, "UnversionedBreakingChange", file, hint=hint))
