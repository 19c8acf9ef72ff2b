"""dbt's context functions that need nothing from the project."""

import datetime
import hashlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from headrace.core import yaml
from headrace.core.errors import CompileError, Failure
from headrace.core.limits import TEMPLATE_RANGE

_DATETIME = {
    name: getattr(datetime, name)
    for name in ("date", "datetime", "time", "timedelta", "tzinfo", "timezone")
}
_RE = {name: getattr(re, name) for name in re.__all__}
_ITERTOOLS = {name: value for name, value in vars(itertools).items() if name[0] != "_"}


class Modules(Mapping[str, Any]):
    def __init__(self, reads: set[str]) -> None:
        self._reads = reads

    def __iter__(self) -> Iterator[str]:
        return iter(("datetime", "pytz", "re", "itertools"))

    def __len__(self) -> int:
        return len(tuple(iter(self)))

    def __getitem__(self, name: str) -> dict[str, Any]:
        if name == "datetime":
            self._reads.add("invocation:")  # It can read the clock.
            return dict(_DATETIME)
        if name == "pytz":
            import pytz

            return {name: getattr(pytz, name) for name in pytz.__all__}
        return dict({"re": _RE, "itertools": _ITERTOOLS}[name])


def fromjson(string: str, default: Any = None) -> Any:
    try:
        return json.loads(string)
    except ValueError:
        return default


def tojson(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    try:
        return json.dumps(value, sort_keys=sort_keys)
    except ValueError:
        return default


def fromyaml(value: str, default: Any = None) -> Any:
    try:
        return yaml.load(value, "") if isinstance(value, str) else default
    except Failure:
        return default


def toyaml(value: Any, default: Any = None, sort_keys: bool = False) -> Any:
    from yaml import YAMLError, safe_dump

    try:
        return safe_dump(value, sort_keys=sort_keys)
    except (ValueError, YAMLError):
        return default


def _set(value: Iterable[Any], default: Any = None) -> Any:
    try:
        return set(value)
    except TypeError:
        return default


def _zip(*args: Iterable[Any], default: Any = None) -> Any:
    try:
        return zip(*args, strict=False)
    except TypeError:
        return default


def _range(*args: int) -> range:
    numbers = range(*args)
    if len(numbers) > TEMPLATE_RANGE:
        raise CompileError(f"range() is limited to {TEMPLATE_RANGE:,} items.")
    return numbers


def local_md5(value: str) -> str:
    return hashlib.md5(value.encode(), usedforsecurity=False).hexdigest()


def diff_of_two_dicts(dict_a: dict[str, list[str]], dict_b: dict[str, list[str]]) -> Any:
    """What `dict_a` has and `dict_b` lacks, ignoring letter case."""
    known = {key.casefold(): {v.casefold() for v in values} for key, values in dict_b.items()}
    difference = {}
    for key, values in dict_a.items():
        extra = [v for v in values if v.casefold() not in known.get(key.casefold(), ())]
        if extra or key.casefold() not in known:
            difference[key] = extra
    return difference


FUNCTIONS: dict[str, Any] = {
    function.__name__: function
    for function in (fromjson, tojson, fromyaml, toyaml, local_md5, diff_of_two_dicts)
} | {"set": _set, "set_strict": set, "zip": _zip, "zip_strict": zip, "range": _range}
