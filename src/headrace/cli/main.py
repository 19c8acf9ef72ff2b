"""The `headrace` command. As in dbt, it exits 1 if a node failed and 2 if it could not run."""

import gc
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from headrace.cli.console import Console
    from headrace.core.manifest import Manifest
    from headrace.core.results import Outcome


def execute(
    arguments: list[str],
    env: Mapping[str, str],
    cwd: str,
    console: "Console",
    keywords: Mapping[str, Any] | None = None,
    manifest: "Manifest | None" = None,
    owns_process: bool = False,
) -> "Outcome | BaseException":
    """Run a command. What stops it is logged and returned, not raised."""
    from headrace.cli.arguments import Done, parse, with_dotenv
    from headrace.core.errors import Diagnostic, Failure
    from headrace.core.invocation import Invocation
    from headrace.core.results import Outcome

    invocation = console.invocation = Invocation({}, env, cwd, console)
    success = False
    try:
        env = with_dotenv(env, cwd)
        command, options = parse(arguments, env, keywords or {})
        invocation = console.invocation = Invocation(options, env, cwd, console)
        invocation.manifest, invocation.owns_process = manifest, owns_process
        with invocation.building_to_last():
            module = import_module(f"headrace.commands.{command.module}")
        outcome: Outcome = module.run(invocation)
        success = outcome.success
        return outcome
    except Done as done:
        console.answer(str(done))
        return Outcome()
    except Failure as failure:
        invocation.error(failure.diagnostic)
        return failure
    except OSError as error:
        invocation.error(
            Diagnostic(f"{error.strerror}: {error.filename or 'while reading or writing'}")
        )
        return error
    except KeyboardInterrupt as interruption:
        invocation.error(Diagnostic("Stopped.", hint="`headrace retry` runs what is left."))
        return interruption
    except Exception as error:
        import traceback

        invocation.emit("MainStackTrace", "debug", traceback.format_exc())
        hint = "This is a fault in Headrace. Run with --debug for the details."
        invocation.error(
            Diagnostic(f"{type(error).__name__}: {error}", "Internal error", hint=hint)
        )
        return error
    finally:
        console.close(success)


def main(arguments: list[str], env: Mapping[str, str], cwd: str) -> int:
    if arguments[:1] == ["__complete"]:
        from headrace.cli.completion import candidates

        sys.stdout.writelines(f"{line}\n" for line in candidates(" ".join(arguments[1:]), env, cwd))
        return 0
    from headrace.cli.console import Console

    ended = execute(arguments, env, cwd, Console(), owns_process=True)
    return 2 if isinstance(ended, BaseException) else 0 if ended.success else 1


def entry() -> NoReturn:
    # Garbage dies young here, so searching older objects is mostly waste.
    gc.set_threshold(20_000, 100, 100)
    gc.disable()  # Until the command's module is imported.
    sys.setrecursionlimit(4000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    code = main(sys.argv[1:], os.environ, os.getcwd())
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)  # Freeing the manifest object by object would take longer than listing it.
