"""What a callback is given: a line of the JSON log, with its fields as attributes."""

import json
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct


class Fields(dict[str, Any]):
    """A mapping whose keys can also be read as attributes, as dbt's messages are."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class EventInfo(Struct, frozen=True):
    name: str
    code: str
    level: str
    msg: str
    ts: datetime
    invocation_id: str
    pid: int
    thread: str
    category: str
    extra: dict[str, str]


class EventMsg(Struct, frozen=True):
    info: EventInfo
    data: Fields


def read_event(line: str) -> EventMsg:
    event = json.loads(line, object_hook=Fields)
    return EventMsg(msgspec.convert(event.info, EventInfo), event.data)
