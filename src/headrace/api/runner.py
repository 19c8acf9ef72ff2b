"""The entry point. A runner holds only settings, so any number of threads may share one."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from headrace.api.events import EventMsg, read_event
from headrace.api.results import RunnerResult, value_of
from headrace.cli.console import Console
from headrace.cli.main import execute
from headrace.core.errors import Failure, UsageError
from headrace.core.manifest import Manifest

Callback = Callable[[EventMsg], object]


class Runner:
    def __init__(
        self,
        manifest: Manifest | None = None,
        callbacks: Iterable[Callback] | None = None,
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        echo: bool = True,
    ) -> None:
        """Set up for any number of invocations.

        `manifest` is the result of an earlier `parse`, to use in place of the project's files.
        `cwd` and `env` stand in for the process's own, which are never changed.
        With `echo` off, nothing is written to stdout or stderr.
        """
        if not isinstance(manifest, Manifest | None):
            raise TypeError("`manifest` must be the result of Headrace's own `parse`.")
        self.manifest = manifest
        self.callbacks = list(callbacks or ())
        self.cwd = None if cwd is None else os.path.abspath(cwd)
        self.env = env
        self.echo = echo

    def invoke(self, args: Sequence[str | os.PathLike[str]], /, **kwargs: Any) -> RunnerResult:
        """Run a command line, given as words. A keyword such as `fail_fast=True` sets an option."""
        if isinstance(args, str):
            raise TypeError("Give the arguments as a list of words, such as ['run', '-s', 'x'].")
        cwd = self.cwd or os.getcwd()
        if not os.path.isdir(cwd):
            return RunnerResult(False, UsageError(f"The working folder {cwd} does not exist."))
        raised: list[Exception] = []

        def listener(line: str) -> None:
            if raised:
                return
            event = read_event(line)
            try:
                for callback in self.callbacks:
                    callback(event)
            except Exception as error:
                # The run winds down and writes its results, so that it can be retried.
                raised.append(error)
                console.invocation.cancelled.set()

        console = Console(echo=self.echo, live=False, listener=listener if self.callbacks else None)
        env = os.environ if self.env is None else self.env
        words = [os.fspath(word) for word in args]
        ended = execute(words, env, cwd, console, kwargs, self.manifest)
        invocation, output = console.invocation, "\n".join(console.answers)
        if isinstance(ended, Failure):
            # Callers log what they catch.
            ended.diagnostic.message = invocation.scrub_message(ended.diagnostic.message)
            ended.args = (ended.diagnostic.message,)
        if isinstance(ended, BaseException):
            return RunnerResult(False, raised[0] if raised else ended, None, output)
        success, exception = (False, raised[0]) if raised else (ended.success, None)
        return RunnerResult(success, exception, value_of(invocation, ended), output)
