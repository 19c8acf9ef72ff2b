"""Which members use a macro or var that has changed.

Parsing sees only the branches that it takes, so the text of every template is searched as well.
"""

import re
from functools import cached_property

import msgspec

from headrace.artifacts.manifest import VARS_KEY, var_digests
from headrace.artifacts.saved import SavedManifest
from headrace.context.runtime import Runtime
from headrace.core.errors import CompileError
from headrace.core.nodes import Code, GenericTest, Member, Node
from headrace.jinja.scan import TEXT, scan

_WORD = re.compile(r"""\bvar\(\s*['"]([^'"]+)|(\w+)""")


def _words(template: str) -> set[str]:
    """The names inside a template's tags, with `var:NAME` for each var that it reads."""
    try:
        code = " ".join(content for kind, content, _, _ in scan(template) if kind != TEXT)
    except CompileError:
        code = template
    return {word or f"var:{var}" for var, word in _WORD.findall(code)}


def _aliases(macro: str) -> set[str]:
    """The words that can stand for a macro: its name, and the name that dispatches to it."""
    names = {macro, macro.partition("__")[2] or macro}
    if macro.startswith("materialization_"):
        names.add(macro.rpartition("_")[0])
    return names


class Usage:
    def __init__(self, runtime: Runtime, saved: SavedManifest) -> None:
        self._runtime = runtime
        self._saved = saved
        self._words: dict[str, set[str]] = {}

    def uses_changed_macro(self, member: Member) -> bool:
        return bool(self._macros) and not self._macros.isdisjoint(self._words_of(member))

    def uses_changed_var(self, member: Member) -> bool:
        return bool(self._vars) and not self._vars.isdisjoint(self._words_of(member))

    @cached_property
    def _macros(self) -> set[str]:
        now = {key: (m.name, m.macro_sql) for key, m in self._runtime.manifest.macros.items()}
        packages = self._runtime.workspace.projects
        old = {
            key: (macro.name, macro.macro_sql)
            for key, macro in self._saved.macros.items()
            if macro.package_name in packages
        }
        changed = {
            (now.get(key) or old[key])[0]
            for key in now.keys() | old.keys()
            if now.get(key) != old.get(key)
        }
        return self._spread({alias for name in changed for alias in _aliases(name)})

    @cached_property
    def _vars(self) -> set[str]:
        if VARS_KEY not in self._saved.metadata.env:
            return set()  # dbt does not save them.
        old = msgspec.json.decode(self._saved.metadata.env[VARS_KEY])
        now = var_digests(self._runtime.workspace)
        return self._spread(
            {f"var:{n}" for n in old.keys() | now.keys() if old.get(n) != now.get(n)}
        )

    @cached_property
    def _users(self) -> dict[str, set[str]]:
        """For each word, the macros and vars whose own text has it."""
        users: dict[str, set[str]] = {}
        workspace = self._runtime.workspace
        texts = [(_aliases(m.name), m.macro_sql) for m in self._runtime.manifest.macros.values()]
        for package in workspace.projects:
            texts += [
                ({f"var:{k}"}, str(v)) for k, v in workspace.project_variables(package).items()
            ]
        for names, text in texts:
            for word in _words(text):
                users.setdefault(word, set()).update(names)
        return users

    def _spread(self, changed: set[str]) -> set[str]:
        pending = list(changed)
        for word in pending:
            found = self._users.get(word, set()) - changed
            changed |= found
            pending += found
        return changed

    def _words_of(self, member: Member) -> set[str]:
        if not isinstance(member, Node):
            return set()
        if member.unique_id not in self._words:
            hooks = [*member.config.get("pre-hook", ()), *member.config.get("post-hook", ())]
            words = _words(" ".join([member.raw_code, *(hook["sql"] for hook in hooks)]))
            words.add(f"materialization_{member.materialized}")
            if isinstance(member, Code):
                words.update(key.rpartition(".")[2] for key in member.depends_on.macros)
            if isinstance(member, GenericTest):
                words |= _words(str(member.test_metadata.kwargs).replace("\\'", "'"))
            else:
                manifest = self._runtime.manifest
                reads = manifest.reads.get(manifest.file_of(member), ())
                words.update(
                    f"var:{key.split(':', 2)[2]}" for key in reads if key.startswith("var:")
                )
            self._words[member.unique_id] = words
        return self._words[member.unique_id]
