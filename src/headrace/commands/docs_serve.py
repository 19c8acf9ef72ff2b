"""Serve the site that `docs generate` wrote."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress

from msgspec import Struct

from headrace.core.errors import Diagnostic, Failure, UsageError
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.project.workspace import load_root_alone
from headrace.site.bundle import PAGE, is_site
from headrace.site.server import SiteServer


class Options(Struct):
    host: str = "127.0.0.1"
    port: int = 8080
    browser: bool | None = None


def run(invocation: Invocation) -> Outcome:
    options, root = invocation.options_as(Options), load_root_alone(invocation)[1]
    shown = os.path.join(invocation.flags.target_path or root.settings.target_path, PAGE)
    page = os.path.join(root.root, shown)
    if not 0 <= options.port <= 65535:
        raise UsageError("--port must be from 0 to 65535.")
    if not is_site(page):
        problem = "was not written by Headrace" if os.path.exists(page) else "does not exist"
        raise Failure(f"{shown} {problem}.", hint="Run `headrace docs generate` first.")
    try:
        server = SiteServer(options.host or "127.0.0.1", options.port, page)
    except OSError as error:
        raise Failure(
            f"Cannot listen on {options.host}, port {options.port}: {error.strerror}.",
            hint="Choose another with --port; 0 takes any free port.",
        ) from None
    with server, suppress(KeyboardInterrupt):
        if not server.is_private:
            message = f"Anyone who can reach {options.host} can read the docs, SQL included."
            invocation.warn(Diagnostic(message, "DocsNotPrivate"))
        invocation.answer(f"Serving the docs at {server.url}")
        invocation.info("Press Ctrl-C to stop")
        if sys.stdout.isatty() if options.browser is None else options.browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
    return Outcome()
