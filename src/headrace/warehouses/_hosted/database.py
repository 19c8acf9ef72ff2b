"""A plugin's adapter as a warehouse."""

import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from dbt.adapters.contracts.connection import ConnectionState, QueryComment

from headrace.core.errors import ProjectError
from headrace.core.invocation import Invocation
from headrace.warehouses._hosted.plugin import Plugin
from headrace.warehouses._hosted.reports import report_to, translated
from headrace.warehouses._hosted.session import Session
from headrace.warehouses.connection import Warehouse
from headrace.warehouses.relation import Relation

if TYPE_CHECKING:
    from headrace.warehouses._hosted.dialect import Hosted


class Database(Warehouse):
    def __init__(
        self, dialect: "Hosted", plugin: Plugin, output: dict[str, Any], invocation: Invocation
    ) -> None:
        report_to(invocation)
        self.dialect, self.plugin = dialect, plugin
        credentials = _credentials(plugin.credentials, output)
        super().__init__(invocation, credentials.database or "")
        # What a plugin reads of dbt's runtime config. A project adds its own before first use.
        self.config = SimpleNamespace(
            credentials=credentials,
            args=SimpleNamespace(single_threaded=False, SEND_ANONYMOUS_USAGE_STATS=False),
            flags={},
            log_cache_events=False,
            query_comment=QueryComment(comment=""),
            quoting=dialect.quoting._asdict(),
            threads=1,
        )
        self._relations: dict[tuple[Any, ...], Any] = {}

    @cached_property
    def adapter(self) -> Any:
        # All that a plugin wants of a multiprocessing context is its RLock.
        adapter = self.plugin.adapter(self.config, threading)
        adapter.connections.set_query_header({})
        return adapter

    def call(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Call into the plugin, with a connection for this thread that opens on first use."""
        report_to(self.invocation)
        try:
            held = self.adapter.connections.get_if_exists()
            if held is None or held.state in ("closed", "fail"):
                self.adapter.acquire_connection().state = ConnectionState.INIT
            return method(*args, **kwargs)
        except Exception as error:
            raise translated(error) from None

    def relation(self, ours: Any) -> Any:
        """The plugin's form of one of our relations. Anything else is left as it is."""
        if not isinstance(ours, Relation):
            return ours
        key = (ours.path, ours.type, ours.quote_policy)
        if key not in self._relations:
            policy = ours.quote_policy._asdict()
            create = self.adapter.Relation.create
            self._relations[key] = self.call(create, *ours.path, ours.type, quote_policy=policy)
        return self._relations[key]

    def connect(self) -> Session:
        return Session(self)

    def release(self, commit: bool) -> None:
        """As in dbt, a node's session ends with it, and so does whatever it set."""
        super().release(commit)
        report_to(self.invocation)
        with suppress(Exception):  # The node's outcome is settled, and the next one reconnects.
            self.adapter.release_connection()

    def cancel(self) -> None:
        report_to(self.invocation)
        with suppress(Exception):  # The statement may have just ended. The run stops either way.
            if self.adapter.is_cancelable():
                self.adapter.cancel_open_connections()

    def close(self) -> None:
        report_to(self.invocation)
        with suppress(Exception):
            self.adapter.cleanup_connections()

    def reach(self, databases: Collection[str], outputs: Sequence[dict[str, Any]]) -> None:
        """A server's other databases are in reach already."""


def _credentials(kind: Any, output: dict[str, Any]) -> Any:
    given = {key: value for key, value in output.items() if key not in ("type", "threads")}
    try:
        given = kind.translate_aliases(given)
        kind.validate(given)
        return kind.from_dict(given)
    except Exception as error:
        path = [str(key) for key in getattr(error, "path", ())]
        # A schema's own message quotes the value, which may be a credential or hold them all.
        if path:
            cause = f"`{path[0]}` has a value of the wrong kind"
        elif getattr(error, "validator", "required") == "required":
            cause = str(getattr(error, "message", None) or getattr(error, "msg", error))
        else:
            cause = "its fields do not suit any way to connect"
        message = f"The plugin refuses the target: {cause.rstrip('.')}."
        raise ProjectError(message, near=path[:1] or ["type"]) from None
