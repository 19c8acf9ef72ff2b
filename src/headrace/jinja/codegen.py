"""Compile a shape to `root(context, lits)`, a generator of the values that it prints."""

from keyword import iskeyword
from types import CodeType
from typing import Any

from jinja2 import Environment, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.nodes import EvalContext

from headrace.jinja.shape_parser import parse_shape

FILENAME = "<template>"


def compile_shape(environment: Environment, shape: str) -> CodeType:
    generator = _Generator(environment, None, None, optimized=False)
    generator.visit(parse_shape(environment, shape))
    return compile(generator.stream.getvalue(), FILENAME, "exec")  # type: ignore[attr-defined]


class _Generator(CodeGenerator):
    """Jinja's generator, less inheritance, constant folding and the indirection of calls."""

    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        self.writeline("def root(context, lits):")
        self.indent()
        self.writeline("environment = context.environment")
        self.writeline("resolve = context.resolve")
        self.writeline("undefined = environment.undefined")
        self.writeline("if 0: yield None")
        frame = Frame(EvalContext(self.environment))
        frame.symbols.analyze_node(node)
        frame.toplevel = frame.rootlevel = True
        self.enter_frame(frame)
        self.pull_dependencies(node.body)
        self.blockvisit(node.body, frame)
        self.outdent()
        self.writeline(f"lines = {tuple(self.debug_info)!r}")

    def visit_Const(self, node: nodes.Const, frame: Frame) -> None:
        if isinstance(node.value, str):
            self.write(f"lits[{node.value}]")
        else:
            super().visit_Const(node, frame)

    def visit_TemplateData(self, node: nodes.TemplateData, frame: Frame) -> None:
        self.write(f"lits[{node.data}]")

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:
        self.visit(node.node, frame)
        self.write("(")
        arguments: list[tuple[str, nodes.Node | None, str]] = [("", a, "") for a in node.args]
        arguments.append(("*", node.dyn_args, ""))
        for named in node.kwargs:
            if iskeyword(named.key):
                arguments.append((f"**{{{named.key!r}: ", named.value, "}"))
            else:
                arguments.append((f"{named.key}=", named.value, ""))
        arguments.append(("**", node.dyn_kwargs, ""))
        for before, value, after in arguments:
            if value is not None:
                self.write(before)
                self.visit(value, frame)
                self.write(after + ", ")
        self.write("caller=caller)" if forward_caller else ")")

    def visit_Output(self, node: nodes.Output, frame: Frame) -> None:
        # At the top level values stay as they are, for callers that want a native result.
        for child in node.nodes:
            self.newline(child)
            self.write("yield (" if frame.buffer is None else f"{frame.buffer}.append(")
            as_text = frame.buffer is not None and not isinstance(child, nodes.TemplateData)
            self.write("str(" * as_text)
            self.visit(child, frame)
            self.write("))" if as_text else ")")

    def _unsupported(self, node: Any, frame: Frame) -> None:
        self.fail("Templates cannot include, import or extend other files.", node.lineno)

    visit_Include = visit_Import = visit_FromImport = visit_Extends = visit_Block = _unsupported
