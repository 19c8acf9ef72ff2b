"""What each resource's page shows beyond its entry in the index."""

from typing import Any

import msgspec

from headrace.core.manifest import Manifest
from headrace.core.nodes import Code, Constraint, GenericTest, Member, Model, Node
from headrace.core.resources import Exposure, Macro, Source
from headrace.core.values import plain, plural
from headrace.rules.project import tested_column
from headrace.site.columns import Columns, SiteColumn
from headrace.site.health import ShownFinding
from headrace.site.history import History
from headrace.site.listing import Listing
from headrace.site.markdown import Markdown

Page = dict[str, Any]
# The settings that say how a node's rows come about.
_SETTINGS = {
    "incremental_strategy": "Strategy",
    "strategy": "Strategy",
    "unique_key": "Unique key",
    "updated_at": "Updated at",
    "check_cols": "Checks",
    "hard_deletes": "Deletes",
    "event_time": "Event time",
    "partition_by": "Partitions",
    "cluster_by": "Clusters",
    "location": "Location",
}


class Pages:
    def __init__(
        self,
        manifest: Manifest,
        listing: Listing,
        columns: Columns,
        history: History,
        markdown: Markdown,
        findings: list[ShownFinding],
    ) -> None:
        self._manifest, self._listing, self._columns = manifest, listing, columns
        self._history, self._render = history, markdown.render
        self._findings: dict[int | None, list[ShownFinding]] = {}
        for finding in findings:
            self._findings.setdefault(finding.node, []).append(finding)
        self._callers: dict[str, list[int]] = {}
        for position, resource in enumerate(listing.resources):
            for macro in _macros_of(resource):
                self._callers.setdefault(macro, []).append(position)

    def of(self, resource: Member | Macro) -> Page:
        page: Page = {
            "description": self._render(resource.description),
            "meta": _pairs(getattr(resource, "meta", None)),
            "macros": self._listing.among(_macros_of(resource)),
            "findings": self._findings.get(self._listing.positions[resource.unique_id]),
            "tests": [self._test(test) for test in self._listing.tests(resource)],
            "arguments": [self._argument(each) for each in getattr(resource, "arguments", ())],
        }
        if isinstance(resource, Node | Source):
            found = self._columns.of(resource.unique_id).values()
            page["relation"] = resource.relation_name
            page["columns"] = [self._column(column) for column in found]
            page["columnsFrom"] = self._columns.origin(resource) if found else None
        if isinstance(resource, Node):
            page |= self._node(resource)
        elif isinstance(resource, Source):
            page |= self._source(resource)
        elif isinstance(resource, Exposure):
            page["url"] = resource.url
        elif isinstance(resource, Macro):
            page |= {"code": resource.macro_sql, "callers": self._callers.get(resource.unique_id)}
        return _filled(page)

    def _node(self, node: Node) -> Page:
        outcome, config = self._history.outcomes.get(node.unique_id), node.config
        page: Page = {
            "run": outcome and outcome.as_run(),
            "facts": [(label, _text(config[k])) for k, label in _SETTINGS.items() if config.get(k)],
        }
        if isinstance(node, Code):
            is_python = node.language == "python"
            page["language"] = "python" if is_python else None
            page["code"] = node.raw_code
            page["compiled"] = None if is_python else node.compiled_code
            page["contract"] = node.contract.enforced
        if isinstance(node, Model):
            page["constraints"] = [_constraint(each, each.columns) for each in node.constraints]
            page["deprecation"] = node.deprecation_date
            if node.version is not None:
                namesakes = self._manifest.by_ref.get(node.name, ())
                keys = [n.unique_id for n in namesakes if n.package_name == node.package_name]
                page["versions"] = self._listing.among(keys)
        return page

    def _source(self, source: Source) -> Page:
        outcome, limits = self._history.outcomes.get(source.unique_id), source.freshness or {}
        return {
            "sourceDescription": self._render(source.source_description),
            "freshness": outcome and outcome.as_freshness(),
            "thresholds": [
                (label, plural(limit["count"], limit["period"]))
                for key, label in (("warn_after", "Warns after"), ("error_after", "Fails after"))
                if (limit := limits.get(key)) and None not in map(limit.get, ("count", "period"))
            ],
            "facts": [("Loader", source.loader), ("Loaded at", source.loaded_at_field)],
        }

    def _column(self, column: SiteColumn) -> Page:
        page: Page = {"name": column.name, "type": column.type}
        if column.description:
            page["description"] = self._render(column.description)
        if column.inherited:
            page["inherited"] = (self._listing.positions[column.inherited[0]], column.inherited[1])
        if declared := column.declared:
            page |= _filled(
                {
                    "absent": column.absent,
                    "constraints": [_constraint(each, []) for each in declared.constraints],
                    "tags": list(map(str, declared.tags)),
                    "meta": _pairs(declared.meta),
                }
            )
        return page

    def _test(self, test: Member) -> Page:
        page: Page = {"name": test.name, "label": test.name}
        if outcome := self._history.outcomes.get(test.unique_id):
            page |= {"status": outcome.status, "failures": outcome.failures}
        if isinstance(test, GenericTest):
            given = test.test_metadata.kwargs.items()
            page["label"], page["column"] = test.test_metadata.name, tested_column(test)
            page["arguments"] = "; ".join(
                f"{name}: {_text(value)}"
                for name, value in given
                if name not in ("model", "column_name")
            )
        else:
            page["page"] = self._listing.positions.get(test.unique_id)
            page["unit"] = test.resource_type == "unit_test"
        return page

    def _argument(self, argument: dict[str, Any]) -> Page:
        return {
            "name": _text(argument.get("name")),
            "type": _text(argument.get("type") or argument.get("data_type") or ""),
            "description": self._render(_text(argument.get("description") or "")),
        }


def _macros_of(resource: Member | Macro) -> list[str]:
    depends_on = getattr(resource, "depends_on", None)
    return depends_on.macros if depends_on else []


def _filled(page: Page) -> Page:
    return {key: value for key, value in page.items() if value}


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, str):
        return value
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=plain), indent=0).decode()


def _pairs(meta: Any) -> list[tuple[str, str]]:
    return [(str(k), _text(v)) for k, v in meta.items()] if isinstance(meta, dict) else []


def _constraint(constraint: Constraint, columns: list[str]) -> str:
    words = [constraint.type.replace("_", " ")]
    words += [f"({', '.join(columns)})"] if columns else []
    words += [f"→ {constraint.to}"] if constraint.to else []
    words += [f"({', '.join(constraint.to_columns)})"] if constraint.to_columns else []
    return " ".join([*words, constraint.expression or ""]).strip()
