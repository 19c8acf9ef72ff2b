"""Semantic versions and ranges, as dbt reads them. Python's own scheme orders them differently."""

import operator
import re
from typing import NamedTuple

_FORM = re.compile(
    r"(>=|<=|>|<|=)?\s*(\d{1,18})\.(\d{1,18})\.(\d{1,18})"
    r"(?:-?([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+[0-9A-Za-z.-]*)?"
)
_TESTS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}


class Version(NamedTuple):
    """The fields are in order of precedence, so versions compare as tuples."""

    numbers: tuple[int, ...]
    is_final: bool
    prerelease: tuple[tuple[bool, int, str], ...]


class Bound(NamedTuple):
    sign: str
    version: Version

    def allows(self, version: Version) -> bool:
        if self.sign == "<" and self.version.is_final:
            # Whoever stays below 2.0.0 does not want its prereleases either.
            return version.numbers < self.version.numbers
        return bool(_TESTS[self.sign](version, self.version))


def parse_bound(text: str) -> Bound | None:
    match = _FORM.fullmatch(text.strip())
    if match is None:
        return None
    sign, *numbers, label = match.groups()
    parts = tuple(
        (False, int(part), "") if part.isdecimal() and len(part) < 19 else (True, 0, part)
        for part in (label.split(".") if label else ())
    )
    return Bound(sign or "=", Version(tuple(map(int, numbers)), not label, parts))


def parse_version(text: str) -> Version | None:
    bound = parse_bound(text)
    return bound and bound.version


def range_texts(value: object) -> list[str]:
    """A range is one bound, a list of bounds, or bounds joined by commas."""
    listed = value if isinstance(value, list) else [value]
    return [part.strip() for item in listed for part in str(item).split(",")]
