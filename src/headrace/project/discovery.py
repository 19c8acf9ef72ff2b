"""Find a project's files, and say what each one is for."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from headrace.core.files import read_text
from headrace.project.project import Project

_YAML = {".yml": "properties", ".yaml": "properties"}
_TEMPLATE_SUFFIX = re.compile(r"(?:(?<=\.sql)|(?<=\.md))\.(?:j2|jinja2?)$")


class File(NamedTuple):
    package: str
    kind: str
    # From the package's root, and from the folder that was searched.
    original_path: str
    path: str
    # From the root project, for messages and as the key in the cache.
    shown: str
    absolute: str

    @property
    def stem(self) -> str:
        name = self.path.rpartition("/")[2]
        return (_TEMPLATE_SUFFIX.sub("", name) if ".j" in name else name).rpartition(".")[0]


def discover(project: Project) -> Iterator[File]:
    settings = project.settings
    docs = {".md": "docs"} if settings.docs_paths is None else {}
    searches = [
        (settings.macro_paths, {".sql": "macros"}),
        (settings.model_paths, {".sql": "model", ".py": "model"}),
        (settings.snapshot_paths, {".sql": "snapshots"}),
        (settings.analysis_paths, {".sql": "analysis"}),
        (settings.test_paths, {".sql": "test", ".csv": "test"}),
        (settings.seed_paths, {".csv": "seed"}),
        (settings.function_paths, dict.fromkeys((".sql", ".py", ".js"), "function")),
    ]
    plan = [(folder, kinds | _YAML | docs) for folders, kinds in searches for folder in folders]
    plan += [(folder, {".md": "docs"}) for folder in settings.docs_paths or ()]
    ignored = _ignore_rules(project)
    seen: set[tuple[str, str]] = set()
    name, templated = project.name, settings.flags.get("allow_jinja_file_extensions")
    for folder, kinds in plan:
        base = os.path.normpath(folder).replace(os.sep, "/")
        lead = "" if base == "." else base + "/"
        top = os.path.join(project.root, lead)
        for path in _walk(top):
            plain = _TEMPLATE_SUFFIX.sub("", path) if templated else path
            kind = kinds.get(plain[plain.rfind(".") :].lower())
            if kind == "test":
                kind = _kind_in_tests(plain)
            original = lead + path
            if kind and (kind, original) not in seen and not (ignored and ignored(original)):
                seen.add((kind, original))
                yield File(name, kind, original, path, project.prefix + original, top + path)


def _kind_in_tests(path: str) -> str | None:
    if path.startswith("fixtures/"):
        return "fixture"
    if not path.lower().endswith(".sql"):
        return None
    return "macros" if path.startswith("generic/") else "test"


def _walk(top: str) -> list[str]:
    found, folders = [], [""]
    for folder in folders:
        try:
            entries = os.scandir(top + folder)
        except (FileNotFoundError, NotADirectoryError):
            continue
        with entries:
            for entry in entries:
                if entry.is_dir():
                    if not entry.is_symlink():
                        folders.append(f"{folder}{entry.name}/")
                elif entry.name[0] not in ".#~":
                    found.append(folder + entry.name)
    return sorted(found)


def _ignore_rules(project: Project) -> Callable[[str], bool] | None:
    path = os.path.join(project.root, ".dbtignore")
    if not os.path.isfile(path):
        return None
    from pathspec import GitIgnoreSpec

    lines = read_text(path, project.prefix + ".dbtignore").splitlines()
    return GitIgnoreSpec.from_lines(lines).match_file
