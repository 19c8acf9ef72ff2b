"""The sandboxed Jinja environment, with dbt's filters."""

import re
from ast import literal_eval
from collections.abc import Callable
from typing import Any

from jinja2 import Undefined, pass_context
from jinja2.runtime import LoopContext
from jinja2.sandbox import SandboxedEnvironment
from jinja2.utils import missing

from headrace.core.errors import CompileError

_DICT_ATTRIBUTES = frozenset(dir(dict))
_PLAIN_TYPES = frozenset({str, list, dict, tuple, LoopContext})


class Strict(Undefined):
    """Jinja's usual undefined value, but an object may say in its own words what it lacks."""

    __slots__ = ()

    @property
    def _undefined_message(self) -> str:
        explain = getattr(type(self._undefined_obj), "missing_attribute", None)
        if explain is None:
            return re.sub(r"headrace\.[\w.]+\._?(?=\w+ object)", "", super()._undefined_message)
        return str(explain(self._undefined_obj, self._undefined_name))


class Lenient(Undefined):
    """While a node is parsed, queries give nothing back; using that nothing must not fail."""

    __slots__ = ()

    def _itself(self, *args: Any, **kwargs: Any) -> "Lenient":
        return self

    def __getattr__(self, name: str) -> "Lenient":
        if name.startswith(("__", "jinja_")):
            raise AttributeError(name)
        return self

    __call__ = __getitem__ = _itself  # type: ignore[assignment]


class Sandbox(SandboxedEnvironment):
    def __init__(self, undefined: type[Undefined]) -> None:
        super().__init__(
            extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"],
            undefined=undefined,
            optimized=False,
        )
        self.filters.update(
            as_text=_converter("text", str, str),
            as_native=_converter("value", object, _literal),
            as_bool=_converter("boolean", bool, _boolean),
            as_number=_converter("number", (int, float), _literal),
            is_list=lambda value: isinstance(value, list),
        )

    def getattr(self, obj: Any, attribute: str) -> Any:
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            found = obj.get(attribute, missing)
            return self.undefined(obj=obj, name=attribute) if found is missing else found
        if kind in _PLAIN_TYPES and not attribute.startswith(("_", "format")):
            found = getattr(obj, attribute, missing)
            if found is not missing:
                return found
        return super().getattr(obj, attribute)


def _literal(value: Any) -> Any:
    try:
        return literal_eval(str(value))
    except (ValueError, SyntaxError, MemoryError, RecursionError):
        return value


def _boolean(value: Any) -> Any:
    return {"true": True, "false": False}.get(str(value).strip().lower(), value)


class Marked(str):
    """Text that is to become a typed value if it ends up as a YAML value by itself.

    As in dbt, it is still text inside a larger expression, where even "False" is true.
    """

    convert: Callable[[], Any]


def _converter(noun: str, wanted: Any, convert: Callable[[Any], Any]) -> Callable[..., Any]:
    """The as_* filters act in YAML, where values have types, and do nothing in SQL."""

    @pass_context
    def apply(frame: Any, value: Any) -> Any:
        if not frame.native:
            return value

        def checked() -> Any:
            converted = convert(value)
            if not isinstance(converted, wanted):
                raise CompileError(f"Could not convert '{value}' to a {noun}.")
            return converted

        marked = Marked(value)
        marked.convert = checked
        return marked

    return apply
