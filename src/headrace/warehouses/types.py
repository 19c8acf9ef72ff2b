"""Whether two spellings name one type, and whether one type holds all of another's values."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

Change = Literal["same", "wider", "narrower", "different"]
_SIZES = re.compile(r"\(\s*(\w+)\s*(?:,\s*(-?\d+)\s*)?\)")
_WORD = re.compile(r"[a-z_]\w*(?: precision| varying| with(?:out)?(?: local)? time zone)?")
_UNLIMITED = 1 << 62

ALIASES = {
    **dict.fromkeys(("int", "int4"), "integer"),
    **dict.fromkeys(("text", "string", "character varying", "nvarchar"), "varchar"),
    **dict.fromkeys(("numeric", "dec"), "decimal"),
    **dict.fromkeys(("double precision", "float8"), "double"),
    "int2": "smallint",
    "int8": "bigint",
    "float4": "real",
    "bool": "boolean",
    "character": "char",
    "timestamp without time zone": "timestamp",
    "timestamp with time zone": "timestamptz",
    "time without time zone": "time",
    "time with time zone": "timetz",
}
# Each whole-number type's bits of magnitude, and whether it has a sign.
_WHOLE = {
    "tinyint": (7, True),
    "smallint": (15, True),
    "integer": (31, True),
    "bigint": (63, True),
    "hugeint": (127, True),
    "utinyint": (8, False),
    "usmallint": (16, False),
    "uinteger": (32, False),
    "ubigint": (64, False),
}
_MANTISSA = {"real": 24, "double": 53}


class Type(NamedTuple):
    name: str
    sizes: tuple[int, ...] = ()


class Types:
    def __init__(
        self,
        aliases: Mapping[str, str] | None = None,
        defaults: Mapping[str, tuple[int, ...]] | None = None,
        unsized: tuple[str, ...] = (),
    ) -> None:
        """`defaults` has the sizes that a bare name implies; with none, it has no limit.
        The warehouse ignores the sizes of the types in `unsized`."""
        self._aliases = {**ALIASES, **(aliases or {})}
        self.defaults = defaults or {}
        self.unsized = unsized

    def parse(self, text: str) -> Type:
        """A type under its one name. A nested type is all name, with its parts respelled."""
        text = " ".join(text.lower().split())
        found = _SIZES.search(text)
        bare = " ".join(_SIZES.sub(" ", text, 1).split())
        given = [size for size in found.groups() if size] if found else []
        if not re.fullmatch(r"[\w ]+", bare) or not all(
            re.fullmatch(r"-?\d+|max", s) for s in given
        ):
            respelled = _WORD.sub(lambda word: self._aliases.get(word[0], word[0]), text)
            return Type(re.sub(r" ?([^\w ]) ?", r"\1", respelled))
        name = self._aliases.get(bare, bare)
        sizes = tuple(_UNLIMITED if size == "max" else int(size) for size in given)
        if name == "decimal" and len(sizes) == 1:
            sizes += (0,)
        return Type(name, () if name in self.unsized else sizes or self.defaults.get(name, ()))

    def change(self, old: str, new: str) -> Change:
        before, after = self.parse(old), self.parse(new)
        if before == after:
            return "same"
        if _holds(after, before):
            return "wider"
        return "narrower" if before.name == after.name or _holds(before, after) else "different"


def _holds(outer: Type, inner: Type) -> bool:
    if outer.name.endswith("[]") and inner.name.endswith("[]"):
        return _holds(Type(outer.name[:-2]), Type(inner.name[:-2]))
    if inner.name in _WHOLE:
        bits, signed = _WHOLE[inner.name]
        if outer.name in _WHOLE:
            return _WHOLE[outer.name][0] >= bits and _WHOLE[outer.name][1] >= signed
        if outer.name in _MANTISSA:
            return _MANTISSA[outer.name] >= bits
        inner = Type("decimal", (len(str(1 << bits)), 0))
    if {outer.name, inner.name} <= {"decimal", "bigdecimal"}:
        if not outer.sizes or not inner.sizes:
            return not outer.sizes
        (digits, scale), (old_digits, old_scale) = ((*t.sizes, 0)[:2] for t in (outer, inner))
        return scale >= old_scale and digits - scale >= old_digits - old_scale
    if inner.name == "decimal" and outer.name in _WHOLE and inner.sizes[1:] == (0,):
        bits, signed = _WHOLE[outer.name]
        return signed and inner.sizes[0] < len(str(1 << bits))
    if outer.name == inner.name or (outer.name, inner.name) == ("varchar", "char"):
        return (outer.sizes or (_UNLIMITED,)) >= (inner.sizes or (_UNLIMITED,))
    return (outer.name, inner.name) == ("double", "real")
