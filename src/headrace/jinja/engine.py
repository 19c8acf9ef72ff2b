"""Render templates and bind macros, turning every failure into a located diagnostic."""

import marshal
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, NamedTuple

from jinja2 import TemplateError, TemplateSyntaxError, Undefined, runtime
from jinja2.nodes import EvalContext
from jinja2.utils import missing

from headrace.core.errors import CompileError, Failure
from headrace.core.limits import MACRO_DEPTH
from headrace.jinja.environment import Lenient, Marked, Sandbox, Strict
from headrace.jinja.scan import line_at
from headrace.jinja.scope import ABSENT, Origin, Return, Scope
from headrace.jinja.shapes import Piece, macro_piece, pieces, unclosed

_RUNTIME = {name: getattr(runtime, name) for name in runtime.exported} | {
    "concat": "".join,
    "cond_expr_undefined": Undefined,
}


class Segment(NamedTuple):
    root: Callable[..., Iterator[Any]]
    literals: list[Any]
    offsets: list[int]


class _Frame:
    """What compiled code knows as `context`: a scope, under the template's own variables."""

    __slots__ = ("environment", "eval_ctx", "exported_vars", "native", "scope", "vars")

    def __init__(self, scope: Scope, context: EvalContext, native: bool = False) -> None:
        self.scope = scope
        self.eval_ctx = context
        self.environment = context.environment
        self.native = native
        self.vars: dict[str, Any] = {}
        self.exported_vars: set[str] = set()

    def resolve(self, name: str) -> Any:
        if name in self.vars:
            return self.vars[name]
        found = self.scope.lookup(name)
        return self.environment.globals.get(name, missing) if found is ABSENT else found


class Engine:
    def __init__(self, stored: dict[str, bytes]) -> None:
        """`stored` maps shapes to marshalled code. New shapes are added to it."""
        self._stored = stored
        self._strict = EvalContext(Sandbox(Strict))
        self._lenient = EvalContext(Sandbox(Lenient))
        self._roots: dict[str, Callable[..., Iterator[Any]]] = {}
        self._templates: dict[str, list[str | Segment]] = {}
        self._macros: dict[str, Segment] = {}

    def render(
        self, source: str, scope: Scope, origin: Origin | None, native: bool, lenient: bool
    ) -> Any:
        template = self._templates.get(source)
        if template is None:
            template = self._templates[source] = self._template(source, origin)
        frame = _Frame(scope, self._lenient if lenient else self._strict, native)
        parts: list[Any] = []
        for segment in template:
            if isinstance(segment, str):
                parts.append(segment)
                continue
            try:
                values = segment.root(frame, segment.literals)
                parts.extend(values if native else map(str, values))
            except Return:
                raise CompileError("return() can only be used inside a macro.") from None
            except Exception as error:
                raise _located(error, segment, _normal(source), origin, scope) from None
        if native and len(parts) == 1 and not isinstance(parts[0], Undefined):
            return parts[0].convert() if isinstance(parts[0], Marked) else parts[0]
        return "".join(map(str, parts) if native else parts)

    def bind(
        self, source: str, name: str, origin: Origin | None, scope: Scope
    ) -> Callable[..., Any]:
        """Make a macro callable within one scope."""
        segment = self._macros.get(source)
        if segment is None:
            text = _normal(source)
            try:
                segment = self._macros[source] = self._segment(macro_piece(text), text)
            except Failure as failure:
                raise _placed(failure, failure.diagnostic.line, origin) from None
        frame = _Frame(scope, self._strict)
        next(segment.root(frame, segment.literals), None)
        macro = frame.vars["_macro"]
        macro.name = name

        def call(*args: Any, **kwargs: Any) -> Any:
            if scope.depth >= MACRO_DEPTH:
                raise CompileError(f"Macros call each other more than {MACRO_DEPTH} deep.")
            scope.depth += 1
            try:
                return macro(*args, **kwargs)
            except Return as returned:
                return returned.value
            except Exception as error:
                raise _located(error, segment, _normal(source), origin, scope) from None
            finally:
                scope.depth -= 1

        call.arguments = macro.arguments  # type: ignore[attr-defined]
        return call

    def _template(self, source: str, origin: Origin | None) -> list[str | Segment]:
        text = _normal(source).removesuffix("\n")
        try:
            return [p if isinstance(p, str) else self._segment(p, text) for p in pieces(text)]
        except Failure as failure:
            raise _placed(failure, failure.diagnostic.line, origin) from None

    def _segment(self, piece: Piece, source: str) -> Segment:
        shape, literals, offsets = piece
        root = self._roots.get(shape)
        if root is None:
            namespace: dict[str, Any] = dict(_RUNTIME)
            exec(self._code(shape, offsets, source), namespace)
            root = self._roots[shape] = namespace["root"]
        return Segment(root, literals, offsets)

    def _code(self, shape: str, offsets: list[int], source: str) -> CodeType:
        if shape in self._stored:
            code: CodeType = marshal.loads(self._stored[shape])
            return code
        from headrace.jinja.codegen import compile_shape

        try:
            code = compile_shape(self._strict.environment, shape)
        except TemplateSyntaxError as error:
            cause, number = error.message, error.lineno
            if "innermost block" in str(cause) and (block := unclosed(shape)):
                cause, number = f"this '{block[0]}' has no 'end{block[0]}'.", block[1]
            line = line_at(source, offsets[min(number, len(offsets)) - 1])
            raise CompileError(f"Invalid Jinja: {cause}", line=line) from None
        except (SyntaxError, RecursionError, MemoryError) as error:
            cause = error.msg if isinstance(error, SyntaxError) else "it is nested too deeply"
            line = line_at(source, offsets[0])
            raise CompileError(f"Invalid Jinja: {cause}", line=line) from None
        self._stored[shape] = marshal.dumps(code)
        return code


def _normal(source: str) -> str:
    return source.replace("\r\n", "\n").replace("\r", "\n") if "\r" in source else source


def _placed(failure: Failure, line: int | None, origin: Origin | None) -> Failure:
    """Place a failure in a template's file, or note the template as a caller."""
    found = failure.diagnostic
    if origin is None:
        found.line = found.line if found.file else None
    elif found.file is None:
        found.file, found.line = origin[0], line and line + origin[1] - 1
    elif line and (step := f"called from {origin[0]}:{line + origin[1] - 1}") not in found.trail:
        found.trail += (step,)
    return failure


def _located(
    error: Exception, segment: Segment, source: str, origin: Origin | None, scope: Scope
) -> Failure:
    namespace = segment.root.__globals__
    offset, trace = None, error.__traceback__
    while trace:
        if trace.tb_frame.f_globals is namespace:
            shape_line = max(
                (s for s, at in namespace["lines"] if at <= trace.tb_lineno), default=1
            )
            offset = segment.offsets[min(shape_line, len(segment.offsets)) - 1]
        trace = trace.tb_next
    if isinstance(error, Failure):
        failure = error
    elif isinstance(error, RecursionError):
        failure = CompileError("Macros call each other too deeply (past the depth limit).")
    elif isinstance(error, TemplateError):
        message = str(error.message)
        unknown = message.removesuffix("' is undefined").removeprefix("'")
        failure = CompileError(message, hint=scope.advice(unknown) if " " not in unknown else None)
    else:
        failure = CompileError(f"{type(error).__name__}: {error}")
    if offset is None and failure.diagnostic.file is None:
        return failure  # The call itself was wrong, so the caller is the place to look.
    return _placed(failure.with_traceback(None), line_at(source, offset or 0), origin)
