"""Render a node, and put the ephemeral models that it reads in front of it as CTEs."""

import re
import threading
from collections.abc import Iterable

from headrace.artifacts.output import write_sql
from headrace.compile.scope import RunScope
from headrace.context.generic_tests import render_test
from headrace.context.runtime import Runtime
from headrace.core.nodes import Code, GenericTest
from headrace.core.sql import FILLER, without_terminator

_WITH = re.compile(rf"{FILLER}with\b(?:{FILLER}recursive\b)?", re.I | re.S)
Cte = dict[str, str]


def cte(key: str, name: str, sql: str) -> Cte:
    return {"id": key, "sql": f" {name} as (\n{without_terminator(sql)}\n)"}


def prepend(ctes: Iterable[Cte], sql: str) -> str:
    joined = ", ".join([each["sql"] for each in ctes])
    if not joined:
        return sql
    if opening := _WITH.match(sql):
        return f"{opening.group()}{joined},{sql[opening.end() :]}"
    return f"with{joined} {sql}"


def render(scope: RunScope, node: Code) -> str:
    if node.language == "python":
        return node.raw_code
    if isinstance(node, GenericTest):
        return render_test(scope, node)
    manifest = scope.runtime.manifest
    origin = (manifest.file_of(node), manifest.first_lines.get(node.unique_id, 1))
    return scope.text(node.raw_code, None if node.resource_type.endswith("operation") else origin)


class Compiler:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # For each ephemeral model: its own SQL, and the ephemeral models that it reads.
        self._rendered: dict[str, tuple[str, list[str]]] = {}
        # For each ephemeral model: every CTE that it needs, in order, ending with its own.
        self._ctes: dict[str, dict[str, Cte]] = {}
        self._lock = threading.Lock()

    def compile(self, scope: RunScope, node: Code) -> str:
        if node.is_ephemeral:
            self._ctes_for([node.unique_id])
            sql, reads = self._rendered[node.unique_id]
        else:
            sql, reads = render(scope, node), list(scope.ephemerals)
        if reads:
            node.extra_ctes = list(self._ctes_for(reads).values())
            if self._runtime.invocation.flags.inject_ephemeral_ctes:
                sql = prepend(node.extra_ctes, sql)
        node.compiled_code, node.compiled, node.extra_ctes_injected = sql, True, True
        node.compiled_path = write_sql(self._runtime.workspace, "compiled", node, sql)
        scope.values["sql"] = scope.values["compiled_code"] = sql
        if "model" in scope.values:
            scope.values["model"] |= {"compiled_code": sql, "compiled_sql": sql, "compiled": True}
        return sql

    def _ctes_for(self, keys: list[str]) -> dict[str, Cte]:
        with self._lock:
            pending = [key for key in keys if key not in self._ctes]
            while pending:
                key = pending[-1]
                node = self._runtime.manifest.nodes[key]
                if key not in self._rendered:
                    assert isinstance(node, Code)
                    scope = RunScope(self._runtime, node)
                    self._rendered[key] = render(scope, node), list(scope.ephemerals)
                sql, reads = self._rendered[key]
                if missing := [read for read in reads if read not in self._ctes]:
                    pending += missing
                else:
                    name = self._runtime.workspace.relation(node).render()
                    self._ctes[pending.pop()] = self._joined(reads) | {key: cte(key, name, sql)}
        return self._joined(keys)

    def _joined(self, keys: list[str]) -> dict[str, Cte]:
        joined: dict[str, Cte] = {}
        for key in keys:
            joined |= self._ctes[key]
        return joined
