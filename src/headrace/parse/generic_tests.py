"""Generic tests in property files. Names and ids are dbt's, since selectors and state use them."""

import re
from hashlib import md5
from typing import Any, NamedTuple

from headrace.context.generic_tests import render_test
from headrace.core.errors import Failure, ProjectError
from headrace.core.nodes import ColumnInfo, Config, GenericTest, Ref, TestMetadata, Version
from headrace.core.values import as_list
from headrace.parse.configs import merge
from headrace.parse.entries import tests_of
from headrace.parse.finish import configure
from headrace.parse.scope import ParseScope, YamlScope
from headrace.warehouses.relation import quote

_CONFIG_ARGUMENTS = (
    *("severity", "tags", "enabled", "where", "limit", "warn_if", "error_if", "fail_calc"),
    *("store_failures", "store_failures_as", "meta", "database", "schema", "alias"),
)
_NOT_WORD = re.compile(r"[^0-9a-zA-Z_]+")
_TEST_NAME = re.compile(r"(?:([a-zA-Z_]\w*)\.)?([a-zA-Z_]\w*)")


class Tested(NamedTuple):
    """The model, seed, snapshot or source table that a test is written under."""

    file_key: str
    name: str
    source: str | None
    version: Version | None

    def call(self) -> str:
        if self.source is not None:
            return f"source('{self.source}', '{self.name}')"
        return (
            f"ref('{self.name}', version='{self.version}')"
            if self.version
            else f"ref('{self.name}')"
        )

    def label(self) -> str:
        if self.source is not None:
            return f"{self.source}_{self.name}"
        return f"{self.name}_v{self.version}" if self.version else self.name


def parse_tests(
    scope: YamlScope,
    tested: Tested,
    tests: list[Any],
    columns: list[tuple[ColumnInfo, Config]],
    quote_columns: bool | None,
    tags: list[str],
) -> None:
    for info, entry in columns:
        for test in tests_of(entry):
            quoted = quote_columns if info.quote is None else info.quote
            _parse(scope, tested, test, quote(info.name) if quoted else info.name, tags + info.tags)
    for test in tests:
        _parse(scope, tested, test, None, tags)


def _split(test: Any) -> tuple[str, Config]:
    """A test's name and the rest of its entry, from any of the three ways to write one."""
    if isinstance(test, str):
        return test, {}
    if isinstance(test, dict) and "test_name" in test:
        return str(test["test_name"]), {k: v for k, v in test.items() if k != "test_name"}
    if isinstance(test, dict) and len(test) == 1:
        ((name, rest),) = test.items()
        if rest is None or isinstance(rest, dict):
            return str(name), dict(rest or {})
    raise ProjectError(
        "A test must be a name, or a name with a mapping of settings under it.",
        near=list(test)[:1] if isinstance(test, dict) else [],
        hint="Check that the settings are indented further than the test's name.",
    )


def _take_config(scope: YamlScope, arguments: Config) -> Config:
    nested = arguments.pop("config", None) or {}
    if not isinstance(nested, dict):
        raise ProjectError("A test's `config` must be a mapping.", near=["config"])
    given = {}
    for key in _CONFIG_ARGUMENTS:
        if arguments.get(key) and key in nested:
            raise ProjectError(
                f"'{key}' is given both in and beside the test's config.", near=[key]
            )
        given[key] = arguments.pop(key, None)
    rendered = {
        k: scope.native(v) if isinstance(v, str) else v for k, v in (given | nested).items()
    }
    return {key: value for key, value in rendered.items() if value is not None}


def _parse(
    scope: YamlScope, tested: Tested, test: Any, column: str | None, tags: list[str]
) -> None:
    written, arguments = _split(test)
    try:
        scope.reader.facts.generic_tests.append(
            _build(scope, tested, written, arguments, column, tags)
        )
    except Failure as failure:
        raise failure.at(scope.reader.file.shown, tested.name, column or "", written) from None


def _build(
    scope: YamlScope,
    tested: Tested,
    written: str,
    arguments: Config,
    column: str | None,
    tags: list[str],
) -> GenericTest:
    reader = scope.reader
    parts = _TEST_NAME.match(written)
    if parts is None:
        raise ProjectError(f"'{written}' is not the name of a test.")
    namespace, kind = parts.groups()
    is_bare = not arguments
    if column is not None:
        arguments["column_name"] = column
    config: Config = {}
    name = description = None
    if not is_bare:
        if isinstance(arguments.get("arguments") or {}, dict):
            arguments |= arguments.pop("arguments", None) or {}
        if "model" in arguments:
            raise ProjectError("A test cannot have an argument named `model`.")
        config = _take_config(scope, arguments)
        description = scope.description({"description": arguments.pop("description", None)})[0]
        name = arguments.pop("name", None)
    short = name = None if name is None else str(name)
    if name is None or short is None:
        lead = f"{namespace}_" * bool(namespace) + "source_" * bool(tested.source)
        name, short = _names(f"{lead}{kind}_{tested.label()}", arguments)
        if short != name:
            config.setdefault("alias", short)
    arguments["model"] = f"{{{{ get_where_subquery({tested.call()}) }}}}"
    identity = {"kwargs": _as_text(arguments), "name": kind, "namespace": str(namespace)}
    file, target = reader.file, reader.workspace.target
    node = GenericTest(
        name=name,
        package_name=reader.package,
        path=f"{short}.sql",
        original_file_path=file.original_path,
        unique_id=f"test.{reader.package}.{name}.{_md5(name + repr(identity))[-10:]}",
        fqn=[reader.package, *file.original_path.split("/")[1:-1], name],
        description=description or "",
        database=target["database"],
        schema=target["schema"],
        alias=name,
        tags=sorted({*tags, *map(str, as_list(config.get("tags")))}),
        raw_code=_raw_code(f"{namespace}.test_{kind}" if namespace else f"test_{kind}", config),
        column_name=column,
        file_key_name=tested.file_key,
        test_metadata=TestMetadata(kind, arguments, namespace),
    )
    configure(reader, node, [_find_dependencies(scope, node, tested, config)])
    return node


def _find_dependencies(
    scope: YamlScope, node: GenericTest, tested: Tested, config: Config
) -> Config:
    """Record what the test reads, and return its config with any that its macro adds."""
    reader, metadata = scope.reader, node.test_metadata
    is_plain = metadata.name in ("unique", "not_null") and metadata.namespace is None
    if is_plain and not reader.runtime.macros.is_overridden(
        f"test_{metadata.name}", reader.package
    ):
        if tested.source is None:
            node.refs = [Ref(tested.name, None, tested.version)]
        else:
            node.sources = [(tested.source, tested.name)]
        node.depends_on.macros = [f"macro.dbt.test_{metadata.name}"]
        return config
    node.config = reader.inputs.configs.resolve("test", node.fqn, [config])[0]
    rendering = ParseScope(reader, node)
    render_test(rendering, node)
    rendering.record(node)
    return merge(merge(merge({}, config), rendering.calls), config)


def _md5(text: str) -> str:
    return md5(text.encode(), usedforsecurity=False).hexdigest()


def _names(lead: str, arguments: Config) -> tuple[str, str]:
    """The generated name in full, and cut to fit a relation's name."""
    words = []
    for key in sorted(arguments):
        value = arguments[key]
        values = value.values() if isinstance(value, dict) else value
        for part in values if isinstance(value, (dict, list)) else (value,):
            words.append(_NOT_WORD.sub("_", str(part)))
    full = f"{lead}_{'__'.join(words)}"
    return full, full if len(full) < 64 else f"{lead[:30]}_{_md5(full)}"


def _as_text(value: Any) -> Any:
    if type(value) is dict:
        return {key: _as_text(value[key]) for key in sorted(value)}
    return list(map(_as_text, value)) if type(value) is list else str(value)


def _raw_code(macro: str, config: Config) -> str:
    call = f"{{{{ {macro}(**_dbt_generic_test_kwargs) }}}}"
    if not config:
        return call
    values = {
        k: '"' + v.replace('"', '\\"') + '"' if type(v) is str else v for k, v in config.items()
    }
    return call + "{{ config(" + ",".join(f"{k}={v}" for k, v in values.items()) + ") }}"
