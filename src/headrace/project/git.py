"""Run git, and copy files out of a commit without touching the work tree or the index."""

import os
import subprocess
from collections.abc import Mapping

from headrace.core.errors import Failure
from headrace.project.paths import is_within

# A git hook exports these, and they would point every command at the hook's own repository.
_LOCATING = frozenset(
    {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"}
)
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "submodule.recurse=false",
    "maintenance.auto=false",
)
_LINK, _SUBMODULE = "120000", "160000"


class GitError(Failure):
    code = "Git error"


class Git:
    def __init__(self, folder: str, env: Mapping[str, str]) -> None:
        self.folder = folder
        self.env = {name: value for name, value in env.items() if name not in _LOCATING}

    def run(self, *arguments: str, stdin: str = "", index: str | None = None) -> str:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "-C", self.folder, *settings, *arguments],
                input=os.fsencode(stdin),
                env=self.env | ({"GIT_INDEX_FILE": index} if index else {}),
                capture_output=True,
            )
        except FileNotFoundError:
            raise Failure("This needs git, which is not on the PATH.") from None
        if done.returncode:
            raise GitError(done.stderr.decode(errors="replace").strip().removeprefix("fatal: "))
        return os.fsdecode(done.stdout).removesuffix("\n")

    def commit(self, ref: str) -> str | None:
        """The id of the commit that `ref` names, if any."""
        if ref.startswith(("-", "^")) or "\0" in ref:
            return None
        try:
            # In two steps, because a suffix would become part of a search such as `:/text`.
            named = self.run("rev-parse", "--verify", "--quiet", ref)
            return self.run("rev-parse", "--verify", "--quiet", named + "^{commit}")
        except GitError:
            return None


class Checkout:
    """Parts of one commit, written under `folder` as `git checkout` would write them.

    `git archive` would not do: it leaves out files marked export-ignore.
    """

    def __init__(self, git: Git, commit: str, scratch: str) -> None:
        self._git = git
        self._scratch = os.path.realpath(scratch)
        self._index = os.path.join(self._scratch, "index")
        self.folder = os.path.join(self._scratch, "files")
        # Whether the files depend on something that the commit does not fix.
        self.is_loose = False
        os.makedirs(self.folder)
        git.run("read-tree", commit, index=self._index)
        self._left: dict[str, list[str]] = {}
        for entry in git.run("ls-files", "--stage", "-z", index=self._index).split("\0")[:-1]:
            about, _, path = entry.partition("\t")
            self._left[path] = about.split()[:2]

    def add(self, path: str) -> None:
        """Write what the commit has at an absolute path under `folder`, and what that links to."""
        if not is_within(path, self.folder):
            self.is_loose |= os.path.exists(path)
            return
        lead = os.path.relpath(path, self.folder).replace(os.sep, "/") + "/"
        taken = {
            name: self._left.pop(name)
            for name in list(self._left)
            if lead == "./" or f"{name}/".startswith(lead) or lead.startswith(f"{name}/")
        }
        if taken:
            arguments = ("checkout-index", "-z", "--stdin", f"--prefix={self.folder}/")
            self._git.run(*arguments, stdin="\0".join(taken), index=self._index)
        for name, (mode, commit) in taken.items():
            if mode == _LINK:
                self.add(os.path.realpath(os.path.join(self.folder, name)))
            elif mode == _SUBMODULE:
                self._add_submodule(name, commit)

    def _add_submodule(self, name: str, commit: str) -> None:
        git = Git(os.path.join(self._git.folder, name), self._git.env)
        if not os.path.exists(os.path.join(git.folder, ".git")) or not git.commit(commit):
            self.is_loose = True
            return
        inner = Checkout(git, commit, os.path.join(self._scratch, "submodules", name))
        inner.add(inner.folder)
        self.is_loose |= inner.is_loose
        os.rmdir(place := os.path.join(self.folder, name))
        os.rename(inner.folder, place)
