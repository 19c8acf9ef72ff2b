"""Each model's primary key: the one that it declares, or the one that its tests imply."""

from headrace.core.manifest import Manifest
from headrace.core.nodes import GenericTest, Model

_UNIQUE = ("unique", "unique_combination_of_columns")


def infer_primary_keys(manifest: Manifest) -> None:
    unique: dict[str | None, dict[str, bool]] = {}
    filled: set[tuple[str | None, str]] = set()
    disabled = [member for members in manifest.disabled.values() for member in members]
    for test in (*disabled, *manifest.nodes.values()):
        if type(test) is not GenericTest:
            continue
        name, given = test.test_metadata.name, test.test_metadata.kwargs
        column = given.get("column_name")
        columns = [column] if type(column) is str else given.get("combination_of_columns")
        for column in columns if type(columns) is list else ():
            if name == "not_null":
                filled.add((test.attached_node, column))
            elif name in _UNIQUE:
                unique.setdefault(test.attached_node, {})[str(column)] = test.config["enabled"]
    for key, model in manifest.nodes.items():
        if type(model) is Model:
            declared = [k.columns for k in model.constraints if k.type == "primary_key"] or [
                [name]
                for name, column in model.columns.items()
                for constraint in column.constraints
                if constraint.type == "primary_key"
            ]
            tested = unique.get(key, {})
            strong = [name for name in tested if (key, name) in filled]
            enabled = [name for name, is_enabled in tested.items() if is_enabled]
            model.primary_key = declared[0] if declared else sorted(strong or enabled or tested)
