"""The `headrace` command. As in dbt, it exits 1 if a node failed and 2 if it could not run."""

import gc
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import NoReturn


def main(arguments: list[str], env: Mapping[str, str], cwd: str) -> int:
    from headrace.cli.arguments import Done, parse, with_dotenv
    from headrace.cli.console import Console
    from headrace.core.errors import Diagnostic, Failure
    from headrace.core.invocation import Invocation

    console = Console()
    invocation = console.invocation = Invocation({}, env, cwd, console)
    try:
        env = with_dotenv(env, cwd)
        command, options = parse(arguments, env)
        invocation = console.invocation = Invocation(options, env, cwd, console)
        outcome = import_module(f"headrace.commands.{command.module}").run(invocation)
        return 0 if outcome.success else 1
    except Done as done:
        sys.stdout.write(str(done))
        return 0
    except Failure as failure:
        invocation.error(failure.diagnostic)
    except OSError as error:
        invocation.error(
            Diagnostic(f"{error.strerror}: {error.filename or 'while reading or writing'}")
        )
    except KeyboardInterrupt:
        invocation.error(Diagnostic("Stopped.", hint="`headrace retry` runs what is left."))
    except Exception as error:
        import traceback

        invocation.emit("MainStackTrace", "debug", traceback.format_exc())
        hint = "This is a fault in Headrace. Run with --debug for the details."
        invocation.error(
            Diagnostic(f"{type(error).__name__}: {error}", "Internal error", hint=hint)
        )
    finally:
        console.close()
    return 2


def entry() -> NoReturn:
    # A run makes millions of long-lived objects and few cycles, so collection is mostly waste.
    gc.set_threshold(500_000, 50, 100)
    sys.setrecursionlimit(4000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = main(sys.argv[1:], os.environ, os.getcwd())
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)  # Freeing the manifest object by object would take longer than listing it.
