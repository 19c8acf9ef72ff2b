"""From a command's flags to the set of members that it acts on."""

from collections.abc import Callable

from headrace.artifacts.saved import Saved
from headrace.context.runtime import Runtime
from headrace.core.errors import Diagnostic, UsageError, nearest
from headrace.select.methods import Methods, is_pattern
from headrace.select.spec import ALL, Combination, Criterion, Spec, from_words, named

_TESTS = ("test", "unit_test")
_PREFIXED = ("source", "exposure")
_NAMING_METHODS = ("fqn", "file", "path", *_PREFIXED)
# What is selected, and that together with the tests that may yet be.
Selection = tuple[set[str], set[str]]


class Selector:
    def __init__(self, runtime: Runtime, state: Callable[[], Saved]) -> None:
        self._runtime = runtime
        self._members = runtime.manifest.members
        self._graph = runtime.manifest.graph
        self._methods = Methods(runtime, state)
        self._unknown: list[Criterion] = []

    def select(self) -> set[str]:
        flags, selectors = self._runtime.invocation.flags, self._runtime.workspace.selectors
        words, mode, name = flags.select or flags.models, flags.indirect_selection, flags.selector
        if name is None and not (words or flags.exclude):
            name = next((key for key, entry in selectors.items() if entry.get("default")), None)
        if name is not None:
            return self._evaluate(named(name, selectors, mode))[0]
        chosen = self._evaluate(from_words(words, mode))[0] if words else set(self._members)
        named_so_far = len(self._unknown)
        chosen -= self._evaluate(from_words(flags.exclude, mode))[0]
        del self._unknown[named_so_far:]  # An exclusion that names nothing left nothing out.
        return chosen

    def matching(self, words: list[str]) -> set[str]:
        """Exactly what some selectors name, with no tests brought along."""
        return self._evaluate(from_words(words, "empty", expected=False))[0]

    def refuse_unknown_names(self) -> None:
        """For a selection that came out empty: a misspelt name must not pass for an idle run."""
        for unknown in self._unknown:
            raise UsageError(f"'{unknown.raw}' names nothing in this project.")

    def _suggest(self, unknown: Criterion) -> str | None:
        """The nearest name, as it would have to be written."""
        spellings = {}
        for member in self._members.values():
            kind, label = member.resource_type, member.label_in_logs
            if kind == unknown.method or (unknown.method not in _PREFIXED and kind != "test"):
                names = [label, label.partition(".")[0]] if kind == "source" else [label]
                for name in names:
                    spellings[name] = f"{kind}:{name}" if kind in _PREFIXED else name
        meant = nearest(unknown.value, spellings)
        return meant and f"Did you mean '{spellings[meant]}'?"

    def _evaluate(self, spec: Spec) -> Selection:
        if isinstance(spec, Criterion):
            return self._criterion(spec)
        if not spec.parts:
            return set(), set()
        parts = [self._evaluate(part) for part in spec.parts]
        combine = getattr(set, spec.operator)
        chosen = combine(*(direct for direct, _ in parts))
        possible = combine(*(both for _, both in parts))
        if spec.indirect in ("cautious", "buildable") and possible - chosen:
            chosen |= self._tests_covered(possible - chosen, chosen, spec.indirect)
        if spec.expected and not chosen:
            self._warn_empty(spec)
        return chosen, possible | chosen

    def _warn_empty(self, spec: Combination) -> None:
        message = f"The selection '{spec.expected}' does not match any enabled nodes."
        hint = next((self._suggest(each) for each in self._unknown if each in spec.parts), None)
        if hint is None and len(spec.parts) > 1:
            hint = "A comma selects what matches both sides. Use a space for either."
        self._runtime.invocation.warn(Diagnostic(message, "NoNodesForSelectionCriteria", hint=hint))

    def _criterion(self, spec: Criterion) -> Selection:
        graph = self._graph
        if spec.method == "selector":
            selectors = self._runtime.workspace.selectors
            found = self._evaluate(named(str(spec.value), selectors, spec.indirect))[0]
        else:
            test = self._methods.test_for(spec.method, spec.value)
            found = {key for key, member in self._members.items() if test(member)}
            if not found and spec.method in _NAMING_METHODS and not is_pattern(str(spec.value)):
                disabled = self._runtime.manifest.disabled.values()
                if not any(test(member) for members in disabled for member in members):
                    self._unknown.append(spec)
        chosen = set(found)
        if spec.childrens_parents:
            chosen |= graph.descendants(found)
            chosen |= graph.ancestors(chosen)
        if spec.parents:
            chosen |= graph.ancestors(found, None if spec.parents == ALL else spec.parents)
        if spec.children:
            chosen |= graph.descendants(found, None if spec.children == ALL else spec.children)
        if spec.indirect == "empty":
            return chosen, set(chosen)
        members = self._members
        tests = {
            key for key in graph.descendants(chosen, 1) if members[key].resource_type in _TESTS
        }
        covered = (
            tests if spec.indirect == "eager" else self._tests_covered(tests, chosen, spec.indirect)
        )
        return chosen | covered, chosen | tests

    def _tests_covered(self, tests: set[str], chosen: set[str], mode: str) -> set[str]:
        """The tests whose every parent is selected or, when buildable, lies upstream."""
        if mode == "buildable":
            chosen = chosen | self._graph.ancestors(chosen) | self._runtime.manifest.sources.keys()
        return {key for key in tests if chosen.issuperset(self._graph.parents[key])}
