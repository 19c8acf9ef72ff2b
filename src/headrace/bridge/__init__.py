"""Run a warehouse through its vendor's dbt adapter plugin, under Headrace's guards."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from headrace.context.host import Host
    from headrace.context.runtime import Runtime
    from headrace.warehouses.connection import Warehouse


def attach(runtime: "Runtime") -> None:
    """Have a parsed project use its warehouse's plugin, if it has one, when something must run."""
    if not getattr(runtime.dialect, "plugin", None) or runtime.workspace.profile.lacks:
        return
    from headrace.warehouses._hosted.plugin import is_installed

    # Docs can be written with neither credentials nor a plugin, from the built-in macros.
    if runtime.invocation.flags.which != "generate" or is_installed(runtime.dialect.name):
        runtime.make_host = _host


def _host(runtime: "Runtime", warehouse: "Warehouse") -> "Host":
    from headrace.bridge.host import PluginHost

    return PluginHost(runtime, warehouse)
