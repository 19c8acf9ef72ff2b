"""`exceptions`: errors and warnings raised from templates."""

from typing import TYPE_CHECKING, Any, NoReturn

from headrace.core.errors import CompileError, DatabaseError

if TYPE_CHECKING:
    from headrace.context.scope import NodeScope


class Exceptions:
    def __init__(self, scope: "NodeScope") -> None:
        self._scope = scope

    def warn(self, msg: Any, node: Any = None) -> str:
        self._scope.warn(str(msg), "JinjaLogWarning")
        return ""

    def warn_snapshot_timestamp_data_types(self, snapshot_type: Any, updated_at_type: Any) -> str:
        return self.warn(
            f"The snapshot's times are {snapshot_type}; updated_at is {updated_at_type}."
        )

    def raise_compiler_error(self, msg: Any, node: Any = None) -> NoReturn:
        raise CompileError(str(msg).strip())

    raise_not_implemented = raise_fail_fast_error = raise_compiler_error
    raise_dependency_error = raise_parsing_error = raise_compiler_error

    def raise_database_error(self, msg: Any, node: Any = None) -> NoReturn:
        raise DatabaseError(str(msg))

    def relation_wrong_type(self, relation: Any, expected_type: str, model: Any = None) -> NoReturn:
        raise CompileError(
            f"{relation} is a {relation.type}, but it must be a {expected_type}.",
            hint="Drop it, or run with --full-refresh.",
        )

    def missing_config(self, model: Any, name: str) -> NoReturn:
        raise CompileError(f"The config '{name}' is required.")

    def missing_relation(self, relation: Any, model: Any = None) -> NoReturn:
        raise CompileError(f"The relation {relation} does not exist.")

    def column_type_missing(self, column_names: Any) -> NoReturn:
        raise CompileError(f"These columns need a data_type: {', '.join(column_names)}.")
