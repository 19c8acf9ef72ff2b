"""Which resources have a page. The site's data names each by its position in this list."""

from collections.abc import Iterable

from headrace.core.manifest import Manifest
from headrace.core.nodes import GenericTest, Member, Resource
from headrace.core.resources import Macro
from headrace.rules.project import owner_of

_TESTS = ("test", "unit_test")


class Listing:
    def __init__(self, manifest: Manifest) -> None:
        members = manifest.members.values()
        paged: list[Member | Macro] = [
            *(
                member
                for member in members
                if member.resource_type not in ("operation", "unit_test")
                and not isinstance(member, GenericTest)
            ),
            *(macro for macro in manifest.macros.values() if macro.original_file_path),
        ]
        self.resources = sorted(paged, key=lambda each: (each.resource_type, each.unique_id))
        self.positions = {each.unique_id: at for at, each in enumerate(self.resources)}
        self._tests: dict[str, list[Member]] = {}
        for test in members:
            if test.resource_type in _TESTS and test.parents:
                for key in [owner_of(test)] if isinstance(test, GenericTest) else test.parents:
                    self._tests.setdefault(key, []).append(test)

    def tests(self, resource: Resource) -> list[Member]:
        return self._tests.get(resource.unique_id, [])

    def among(self, keys: Iterable[str]) -> list[int]:
        """The positions of those of `keys` that have a page."""
        return [self.positions[key] for key in dict.fromkeys(keys) if key in self.positions]
