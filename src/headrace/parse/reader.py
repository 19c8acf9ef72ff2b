"""The state of parsing one file."""

from typing import Any

from headrace.core.errors import Diagnostic
from headrace.core.files import decode
from headrace.parse.facts import Facts, Patch
from headrace.parse.inputs import Inputs
from headrace.project.discovery import File


class Reader:
    """A parser adds to `facts`. It sees other files only through `inputs`, noted in `reads`."""

    def __init__(self, inputs: Inputs, file: File, data: bytes) -> None:
        self.inputs = inputs
        self.runtime = inputs.runtime
        self.workspace = inputs.runtime.workspace
        self.file = file
        self.package = file.package
        self.data = data
        self.facts = Facts()
        self.reads: set[str] = set()
        # Scopes that the file's nodes share, by the package of the naming macro.
        self.naming_scopes: dict[str, Any] = {}

    def text(self) -> str:
        return decode(self.data, self.file.shown)

    def fqn(self, *names: str) -> list[str]:
        return [self.package, *self.file.path.split("/")[:-1], *names]

    def identity(self, kind: str, name: str, *more: str) -> dict[str, Any]:
        """The fields that every resource has."""
        return {
            "name": name,
            "resource_type": kind,
            "package_name": self.package,
            "path": self.file.path,
            "original_file_path": self.file.original_path,
            "unique_id": ".".join((kind, self.package, *more, name)),
        }

    def patch(self, kind: str, stem: str) -> Patch | None:
        key = f"{kind}:{self.package}:{stem}"
        self.reads.add(f"patch:{key}")
        return self.inputs.patches.get(key)

    def warn(self, message: str, code: str, *near: object, hint: str | None = None) -> None:
        words = tuple(map(str, near))
        self.facts.warnings.append(Diagnostic(message, code, self.file.shown, None, words, hint))
