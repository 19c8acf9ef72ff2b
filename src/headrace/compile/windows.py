"""Spans of event time: microbatch periods and --sample."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from headrace.core import yaml
from headrace.core.errors import UsageError

_RELATIVE = re.compile(r"\s*(\d+)\s+(hour|day|month|year)s?\s*$", re.I)
_FORMATS = {"hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d", "month": "%Y-%m", "year": "%Y"}


class Window(NamedTuple):
    start: datetime
    end: datetime

    def condition(self, column: str) -> str:
        return f"{column} >= '{self.start}' and {column} < '{self.end}'"

    def label(self, size: str) -> str:
        return self.start.strftime(_FORMATS[size])


def moment(value: object) -> datetime:
    try:
        parsed = datetime.fromisoformat(str(value))
    except ValueError:
        raise UsageError(f"'{value}' is not a time such as '2030-01-31 12:00:00'.") from None
    return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)


def floor(when: datetime, size: str) -> datetime:
    when = when.replace(minute=0, second=0, microsecond=0)
    when = when if size == "hour" else when.replace(hour=0)
    when = when if size in ("hour", "day") else when.replace(day=1)
    return when.replace(month=1) if size == "year" else when


def shift(when: datetime, size: str, count: int) -> datetime:
    """The start of the period that lies `count` periods from the one that holds `when`."""
    when = floor(when, size)
    if size in ("hour", "day"):
        return when + timedelta(**{f"{size}s": count})
    year, month = divmod(
        when.year * 12 + when.month - 1 + count * (12 if size == "year" else 1), 12
    )
    return when.replace(year=year, month=month + 1)


def sample_window(text: str, now: datetime) -> Window:
    if relative := _RELATIVE.match(text):
        return Window(shift(now, relative[2].lower(), -int(relative[1])), now)
    given = yaml.load(text, "--sample")
    if not isinstance(given, dict) or given.keys() != {"start", "end"}:
        raise UsageError("--sample takes a span such as '3 days', or {start: ..., end: ...}.")
    return Window(moment(given["start"]), moment(given["end"]))
