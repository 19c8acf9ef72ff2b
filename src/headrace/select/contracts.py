"""Breaking changes to enforced contracts, and who reads the models that have them."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from headrace.artifacts.saved import SavedManifest, SavedMember
from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, ProjectError
from headrace.core.nodes import Model

_CAN_ENFORCE = ("table", "incremental")


def _constraints(model: SavedMember | Model) -> set[str]:
    found = [(name, k) for name, column in model.columns.items() for k in column.constraints]
    found += [(", ".join(k.columns), k) for k in model.constraints]
    return {f"{k.type} ({k.expression or on})" + f" to {k.to}" * bool(k.to) for on, k in found}


def _type(declared: str | None) -> str:
    return "".join(str(declared).lower().split())


def contract_shape(model: SavedMember | Model) -> Any:
    if not (model.contract and model.contract.enforced):
        return None
    types = {name: _type(column.data_type) for name, column in model.columns.items()}
    return types, _constraints(model), model.config.get("materialized") in _CAN_ENFORCE


def _breaks(old: SavedMember, new: Model | None) -> Iterator[str]:
    if new is None:
        retired = old.deprecation_date and datetime.fromisoformat(old.deprecation_date)
        if not retired or retired.astimezone(UTC) > datetime.now(UTC):
            yield "the model was removed or disabled before its deprecation date"
        return
    if not new.contract.enforced:
        yield "the contract is no longer enforced"
    for name, column in old.columns.items():
        if name not in new.columns:
            yield f"the column '{name}' was removed"
        elif _type(column.data_type) != _type(now := new.columns[name].data_type):
            yield f"the column '{name}' changed from {column.data_type} to {now}"
    if old.config.get("materialized") in _CAN_ENFORCE:
        kept = _constraints(new) if new.materialized in _CAN_ENFORCE else set()
        for constraint in sorted(_constraints(old) - kept):
            yield f"the constraint {constraint} is no longer enforced"


def check_contracts(runtime: Runtime, saved: SavedManifest) -> None:
    """As in dbt, a breaking change is an error in a versioned model and a warning in any other."""
    manifest = runtime.manifest
    for key, old in saved.nodes.items():
        if old.resource_type != "model" or not (old.contract and old.contract.enforced):
            continue
        node = manifest.nodes.get(key)
        new = node if isinstance(node, Model) else None
        lines = [f"  - {change}" for change in _breaks(old, new)]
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
