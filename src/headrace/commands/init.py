"""Start a project from the files in `starter`. Nothing that exists is ever overwritten."""

import os
import re
import sys
from pathlib import Path

from msgspec import Struct

from headrace.core.errors import Refusal, UsageError
from headrace.core.invocation import Invocation
from headrace.core.results import Outcome
from headrace.project.profile import FILE as PROFILES
from headrace.project.project import FILE

_STARTER = Path(__file__).with_name("starter")
_DEFAULT_NAME = "analytics"
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,99}")
# A project's name is also the namespace of its macros, and would hide these.
_TAKEN = ("dbt", "ref", "source", "config", "var", "this", "target", "adapter", "model", "graph")


class Options(Struct):
    project_name: str | None = None
    skip_profile_setup: bool = False


def run(invocation: Invocation) -> Outcome:
    options = invocation.options_as(Options)
    parent = Path(invocation.cwd, invocation.flags.project_dir or "")
    if (parent / FILE).exists():
        raise Refusal(
            f"{parent} is already a project.",
            hint="Run `headrace debug` to check it, or `headrace init` in another folder.",
        )
    name = options.project_name or _ask_name()
    profile = invocation.flags.profile or name
    if not _NAME.fullmatch(name) or name in _TAKEN:
        raise UsageError(f"'{name}' cannot be a project's name.", hint=_better_name(name))
    if not re.fullmatch(r"[\w.-]+", profile):
        raise UsageError(f"'{profile}' cannot be a profile's name.")
    # A profile that is named already exists elsewhere, and a new file here would hide it.
    has_profile = not (options.skip_profile_setup or invocation.flags.profile)
    folder = parent / name
    files = {
        folder / _real_name(path): path.read_text(encoding="utf-8")
        for path in sorted(_STARTER.rglob("*"))
        if path.is_file() and (has_profile or path.name != PROFILES)
    }
    for path in files:
        above = [p for p in path.parents if p.is_relative_to(folder) and os.path.lexists(p)]
        if taken := [path] if os.path.lexists(path) else [p for p in above if not p.is_dir()]:
            raise Refusal(
                f"{taken[0]} already exists. Nothing was written.", hint="Use a new name."
            )
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text.replace("PROFILE_NAME", profile).replace("PROJECT_NAME", name))
    shown = os.path.relpath(folder, invocation.cwd)
    invocation.answer(f"Created the project {name}. To build it:\n  cd {shown}\n  headrace build")
    if not has_profile:
        invocation.answer(f"It uses the profile '{profile}', which must be in your {PROFILES}.")
    return Outcome()


def _better_name(name: str) -> str:
    if name in _TAKEN:
        return f"Templates use that name for something else. Try '{name}_project'."
    near = "_".join(re.findall(r"[A-Za-z0-9_]+", name))
    near = f"project_{near}" if near[:1].isdigit() else near
    rule = "Use up to 100 letters, digits and underscores, with no digit first."
    return f"{rule} Try '{near}'." if _NAME.fullmatch(near) and near not in _TAKEN else rule


def _real_name(path: Path) -> Path:
    """The ignore file is stored without its dot, or it would govern Headrace's own source."""
    return Path(".gitignore") if path.name == "gitignore" else path.relative_to(_STARTER)


def _ask_name() -> str:
    if not (sys.stdin and sys.stdin.isatty()):
        return _DEFAULT_NAME
    try:
        return input(f"Project name [{_DEFAULT_NAME}]: ").strip() or _DEFAULT_NAME
    except EOFError:
        return _DEFAULT_NAME
