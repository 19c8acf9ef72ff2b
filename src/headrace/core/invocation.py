"""One run of one command. Nothing about a run lives outside this object."""

import gc
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from headrace.core.errors import Diagnostic, Failure, ProjectError
from headrace.core.events import Event, Level, Sink
from headrace.core.flags import PROJECT_FLAGS, Flags

if TYPE_CHECKING:
    from headrace.core.manifest import Manifest

SECRET_PREFIX = "DBT_ENV_SECRET"
MASK = "*****"
S = TypeVar("S", bound=msgspec.Struct)


class Invocation:
    def __init__(
        self, options: dict[str, Any], env: Mapping[str, str], cwd: str, sink: Sink
    ) -> None:
        """`options` holds only the flags that the user gave."""
        self.options = options
        self.flags = self.options_as(Flags)
        self.env = dict(env)
        self.cwd = cwd
        self.sink = sink
        self.id = _random_uuid()
        self.started_at = datetime.now(UTC)
        self.root = cwd
        # The folder against which the warehouse reads relative paths.
        self.data_folder = cwd
        self.log_folder: str | None = None
        # A manifest that the caller parsed earlier.
        self.manifest: Manifest | None = None
        # Set by the command line. The Python API shares its process with the caller.
        self.owns_process = False
        self.cancelled = threading.Event()
        self._secrets: list[str] = []
        self._credentials: list[str] = []
        self.keep_secrets(self.env)
        self.keep_secrets(self.flags.vars)

    def options_as(self, kind: type[S]) -> S:
        """The given options that `kind` has fields for, over its defaults."""
        return kind(**{k: v for k, v in self.options.items() if k in kind.__struct_fields__})

    def adopt_project_flags(self, given: dict[str, Any]) -> None:
        known = {key: value for key, value in given.items() if key in PROJECT_FLAGS}
        try:
            checked = msgspec.convert(known, Flags, strict=False)
        except msgspec.ValidationError as error:
            raise ProjectError(f"Invalid flags: {error}", file="dbt_project.yml") from None
        for key in known.keys() - self.options.keys():
            setattr(self.flags, key, getattr(checked, key))

    @contextmanager
    def building_to_last(self) -> Iterator[None]:
        """Pause the garbage collector, which would search the block's objects over and over.

        In a process of Headrace's own, it is kept from ever searching them.
        """
        resumes = self.owns_process or gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if self.owns_process:
                gc.freeze()
            if resumes:
                gc.enable()

    @property
    def custom_env(self) -> dict[str, str]:
        """The variables that dbt copies into every artifact's metadata."""
        prefix = "DBT_ENV_CUSTOM_ENV_"
        return {k.removeprefix(prefix): v for k, v in self.env.items() if k.startswith(prefix)}

    def keep_secrets(self, named: Mapping[str, Any]) -> None:
        for name, value in named.items():
            if str(name).startswith(SECRET_PREFIX):
                self.keep_secret(value)

    def keep_secret(self, value: object) -> None:
        text = str(value)
        if text.strip():
            # A secret also leaks when it is quoted for SQL or for JSON.
            forms = {text, text.replace("'", "''"), msgspec.json.encode(text).decode()[1:-1]}
            self._secrets = sorted(forms.union(self._secrets), key=len, reverse=True)

    def keep_credential(self, value: object) -> None:
        """Hide a profile's value in messages, unless it is so short that any text would match."""
        if len(str(value)) >= 4:
            self._credentials.append(str(value))

    def scrub_message(self, text: str) -> str:
        for credential in self._credentials:
            text = text.replace(credential, MASK)
        return self.scrub(text)

    def scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def holds_secret(self, data: bytes | memoryview) -> bool:
        return bool(self._secrets) and any(s.encode() in bytes(data) for s in self._secrets)

    def emit(self, name: str, level: Level, message: str, subject: Any = None) -> None:
        self.sink(Event(name, level, message, None, subject))

    def info(self, message: str) -> None:
        self.emit("Note", "info", message)

    def answer(self, message: str) -> None:
        self.emit("PrintEvent", "result", message)

    def error(self, diagnostic: Diagnostic) -> None:
        self.sink(Event("MainEncounteredError", "error", diagnostic.message, diagnostic))

    def is_error(self, code: str) -> bool:
        """Whether --warn-error or its options turn the warning `code` into an error."""
        if self._listed(code, "silence"):
            return False
        if self.flags.warn_error or self._listed(code, "error", "include", exactly=True):
            return True
        return self._listed(code, "error", "include") and not self._listed(code, "warn", "exclude")

    def warn(self, diagnostic: Diagnostic) -> None:
        if self.is_error(diagnostic.code):
            failure = Failure(diagnostic.message)
            failure.diagnostic = diagnostic
            raise failure
        if not self._listed(diagnostic.code, "silence"):
            self.sink(Event(diagnostic.code, "warn", diagnostic.message, diagnostic))

    def _listed(self, code: str, *keys: str, exactly: bool = False) -> bool:
        accepted = {code} if exactly else {code, "all", "*"}
        if code.endswith("Deprecation") and not exactly:
            accepted.add("Deprecations")
        for key in keys:
            names = self.flags.warn_error_options.get(key) or ()
            if not accepted.isdisjoint([names] if isinstance(names, str) else map(str, names)):
                return True
        return False


def _random_uuid() -> str:
    # The uuid module costs more to import than a small project costs to list.
    raw = os.urandom(16).hex()
    return f"{raw[:8]}-{raw[8:12]}-4{raw[13:16]}-a{raw[17:20]}-{raw[20:]}"
