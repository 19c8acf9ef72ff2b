"""Read a Python model's parents and config from its syntax tree, without running it."""

import ast
from typing import Any

from headrace.core.errors import ProjectError
from headrace.parse.scope import ParseScope


def read_python_model(source: str, scope: ParseScope) -> None:
    file = scope.reader.file.shown
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise ProjectError(f"Invalid Python: {error.msg}.", file=file, line=error.lineno) from None
    models = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == "model"]
    if len(models) != 1 or len(models[0].args.args) != 2:
        raise ProjectError("A Python model must define one function, model(dbt, session).")
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        match call.func:
            case ast.Attribute(ast.Name("dbt"), "ref" | "source" | "config" as name):
                args = [_literal(value, name, file) for value in call.args]
                kwargs = {str(k.arg): _literal(k.value, name, file) for k in call.keywords}
                scope.call(name, *args, **kwargs)


def _literal(value: ast.expr, function: str, file: str) -> Any:
    try:
        return ast.literal_eval(value)
    except ValueError:
        message = f"The arguments of dbt.{function}() must be literal values."
        raise ProjectError(message, file=file, line=value.lineno) from None
