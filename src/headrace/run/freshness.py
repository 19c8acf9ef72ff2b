"""How old a source's newest row is, against its thresholds."""

from datetime import UTC, datetime, timedelta
from typing import Any

from headrace.compile.scope import RunScope
from headrace.core.errors import CompileError
from headrace.core.nodes import Member
from headrace.core.resources import Source
from headrace.core.results import Result
from headrace.run.runner import Runner


def _limit(source: Source, key: str) -> timedelta | None:
    threshold = (source.freshness or {}).get(key) or {}
    if threshold.get("count") is None or threshold.get("period") is None:
        return None
    return timedelta(**{f"{threshold['period']}s": float(threshold["count"])})


def has_thresholds(source: Source) -> bool:
    return any(_limit(source, key) is not None for key in ("warn_after", "error_after"))


def _instant(value: Any) -> datetime:
    if value is None:
        return datetime(1, 1, 1, tzinfo=UTC)
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise CompileError(f"The time of loading must be a timestamp, not '{value}'.") from None
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def check_freshness(runner: Runner, source: Member) -> Result:
    assert isinstance(source, Source)
    scope = RunScope(runner.runtime, None, source.package_name)
    relation = scope.values["this"] = scope.dialect.source_relation(source)
    if source.loaded_at_query:
        query = scope.text(source.loaded_at_query)
        answer = scope.call_root("collect_freshness_custom_sql", relation, query)
    elif source.loaded_at_field:
        only = (source.freshness or {}).get("filter")
        answer = scope.call_root("collect_freshness", relation, source.loaded_at_field, only)
    elif scope.host:
        answer = scope.host.last_modified(relation)
    else:
        raise CompileError(
            "Freshness needs `loaded_at_field` or `loaded_at_query`.", near=[source.name]
        )
    rows = answer.raw_rows() if hasattr(answer, "raw_rows") else answer
    loaded, now = map(_instant, rows[0])
    age = now - loaded
    stale = [
        key
        for key in ("error", "warn")
        if (limit := _limit(source, f"{key}_after")) is not None and age > limit
    ]
    status = stale[0] if stale else "pass"
    if status == "warn" and runner.runtime.invocation.is_error("LogFreshnessResult"):
        status = "error"
    message = (
        "it has no rows" if rows[0][0] is None else f"its newest row is from {loaded:%F %T} UTC"
    )
    detail = {
        "max_loaded_at": loaded,
        "snapshotted_at": now,
        "max_loaded_at_time_ago_in_s": age.total_seconds(),
        "criteria": source.freshness,
    }
    return Result(source, status, message, detail=detail)
