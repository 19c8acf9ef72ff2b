"""Files that define nodes: models, snapshots, analyses, singular tests, seeds and hooks."""

from hashlib import sha256
from typing import Any, TypeVar

from headrace.core.errors import Failure, ProjectError
from headrace.core.nodes import Checksum, Code, Config, Function, Model, Node, Operation, Seed
from headrace.jinja.scan import blocks, has_jinja
from headrace.parse.configs import DEFAULTS
from headrace.parse.facts import Patch
from headrace.parse.finish import configure
from headrace.parse.reader import Reader
from headrace.parse.scope import ParseScope

C = TypeVar("C", bound=Code)
_LANGUAGES = {".py": "python", ".js": "javascript"}


def _fields(reader: Reader, kind: str, name: str, text: str) -> dict[str, Any]:
    target = reader.workspace.target
    return reader.identity(kind, name) | {
        "fqn": reader.fqn(name),
        "database": target["database"],
        "schema": target["schema"],
        "alias": name,
        "raw_code": text.strip(),
        "checksum": Checksum("sha256", sha256(text.strip().encode()).hexdigest()),
    }


def _first_line(text: str) -> int:
    return 1 + text.count("\n", 0, len(text) - len(text.lstrip()))


def _render(reader: Reader, node: Code, patch: Patch | None, line: int) -> None:
    """Find a node's refs and config by rendering it, with `execute` false."""
    scope = ParseScope(reader, node)
    node.config = inherited = reader.inputs.configs.resolve(node.resource_type, node.fqn)[0]
    own = patch.config if patch else {}
    if node.language == "python" and isinstance(node, Model):
        from headrace.parse.python import read_python_model

        read_python_model(node.raw_code, scope)
        own = {"materialized": "table"} | own
    else:
        scope.text(node.raw_code, (reader.file.shown, line), lenient=True)
    if isinstance(node, Model) and patch and patch.version is not None:
        node.name, node.version, node.latest_version = (
            patch.name,
            patch.version,
            patch.latest_version,
        )
        node.unique_id = f"model.{node.package_name}.{node.name}.v{node.version}"
        node.fqn = reader.fqn(node.name, f"v{node.version}")
    node.tags = [*inherited["tags"], *scope.calls.get("tags", ())]
    configure(reader, node, [own, scope.calls])
    # In dbt, `none` undoes an inherited value when the relation is named, but not in dbt's
    # own config fields.
    if unset := [key for key, value in (own | scope.calls).items() if value is None]:
        node.config = node.config | {
            key: inherited[key]
            for key in unset
            if key in DEFAULTS[node.resource_type] and node.config.get(key) is None
        }
    node.unrendered_config = node.unrendered_config | {
        key.replace("_hook", "-hook"): value
        for key, value in scope.written.items()
        if key.endswith(("hook", "tags"))
    }
    _render_hooks(node, scope)
    scope.record(node)
    if line != 1:
        reader.facts.lines[node.unique_id] = line


def _render_hooks(node: Node, scope: ParseScope) -> None:
    for hook in (*node.config.get("pre-hook", ()), *node.config.get("post-hook", ())):
        if has_jinja(hook["sql"]):
            scope.text(hook["sql"], lenient=True)


def _whole_file(reader: Reader, kind: type[C]) -> C:
    """The node of a file that holds one, and is named after it."""
    text, file = reader.text(), reader.file
    node = kind(**_fields(reader, file.kind, file.stem, text))
    node.language = _LANGUAGES.get(file.path[-3:].lower(), "sql")
    if file.kind == "analysis":
        node.path = f"analysis/{node.path}"
        node.fqn.insert(1, "analysis")
    _render(reader, node, reader.patch(file.kind, file.stem), _first_line(text))
    return node


def parse_model(reader: Reader) -> None:
    reader.facts.models.append(_whole_file(reader, Model))


def parse_function(reader: Reader) -> None:
    reader.facts.functions.append(_whole_file(reader, Function))


def parse_test(reader: Reader) -> None:
    reader.facts.code.append(_whole_file(reader, Code))


parse_analysis = parse_test


def parse_snapshots(reader: Reader) -> None:
    text = reader.text()
    for block in blocks(text, ("snapshot",)):
        node = Code(**_fields(reader, "snapshot", block.name, text))
        node.raw_code, node.fqn = block.body, reader.fqn(reader.file.stem, block.name)
        _add_snapshot(reader, node, reader.patch("snapshot", block.name), block.line)


def snapshot_of_relation(reader: Reader, patch: Patch, relation: str) -> None:
    """A snapshot that a property file defines."""
    node = Code(**_fields(reader, "snapshot", patch.name, f"select * from {{{{ {relation} }}}}"))
    node.path = f"{node.path}/{patch.name}.sql"
    _add_snapshot(reader, node, patch, 1)


def _add_snapshot(reader: Reader, node: Code, patch: Patch | None, line: int) -> None:
    _render(reader, node, patch, line)
    if node.enabled and (problem := _snapshot_problem(node.config)):
        raise ProjectError(f"The snapshot '{node.name}' {problem}.", near=[node.name])
    reader.facts.code.append(node)


def _snapshot_problem(config: Config) -> str | None:
    strategy, checked = config["strategy"], config["check_cols"]
    if not strategy or not config["unique_key"]:
        return "needs both `strategy` and `unique_key`"
    if strategy == "timestamp" and (checked or not config["updated_at"]):
        return "has the timestamp strategy, which needs `updated_at` and takes no `check_cols`"
    if strategy == "check" and not (checked == "all" or (checked and isinstance(checked, list))):
        return "has the check strategy, so `check_cols` must be 'all' or a list of columns"
    if config.get("invalidate_hard_deletes") and config.get("hard_deletes"):
        return "sets both `hard_deletes` and `invalidate_hard_deletes`"
    return None


def parse_seed(reader: Reader) -> None:
    stem = reader.file.stem
    node = Seed(**_fields(reader, "seed", stem, ""))
    node.checksum = Checksum("sha256", sha256(reader.data.strip()).hexdigest())
    node.root_path = reader.workspace.projects[reader.package].root
    reader.reads.add(f"root:{reader.package}")
    patch = reader.patch("seed", stem)
    configure(reader, node, [patch.config if patch else {}])
    scope = ParseScope(reader, node)
    _render_hooks(node, scope)
    if scope.refs or scope.sources:
        raise ProjectError("A seed cannot depend on other nodes, but one of its hooks does.")
    node.depends_on.macros = list(scope.used)
    reader.facts.seeds.append(node)


def parse_hooks(reader: Reader) -> None:
    project = reader.workspace.projects[reader.package]
    for moment in ("on-run-start", "on-run-end"):
        for index, sql in enumerate(project.hooks(moment)):
            name = f"{project.name}-{moment}-{index}"
            node = Operation(**_fields(reader, "operation", name, sql), index=index, tags=[moment])
            node.path, node.fqn = f"hooks/{name}.sql", [project.name, "hooks", name]
            node.original_file_path = "./dbt_project.yml"
            scope = ParseScope(reader, node)
            try:
                scope.text(sql, lenient=True)
            except Failure as error:
                raise error.at(reader.file.shown, moment) from None
            configure(reader, node, [scope.calls])
            scope.record(node)
            reader.facts.operations.append(node)
