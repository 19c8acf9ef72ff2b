"""What each selected member must wait for."""

from headrace.core.graph import Graph
from headrace.core.manifest import Manifest
from headrace.core.nodes import Node


def plan(manifest: Manifest, selected: set[str], tests_block: bool) -> Graph:
    """A graph of the selection and its ancestors. Unselected vertices only pass order along."""
    whole, members = manifest.graph, manifest.members
    relevant = selected | whole.ancestors(selected)
    order = [key for key in whole.order if key in relevant]
    waits = {key: list(whole.parents[key]) for key in order}
    if not tests_block:
        return Graph(waits)
    tests = [key for key in order if members[key].resource_type == "test"]
    units = [key for key in order if members[key].resource_type == "unit_test"]
    built = relevant.difference(tests, units)
    held = {key for key in built if isinstance(members[key], Node)}
    children = {key: [child for child in whole.children[key] if child in held] for key in built}
    _wait_for_tests(waits, children, [key for key in order if key in built], tests)
    before_units = {model: list(waits[model]) for unit in units for model in whole.parents[unit]}
    for unit in units:
        (model,) = whole.parents[unit]
        waits[unit] = before_units[model]
        waits[model].append(unit)
    return Graph(waits)


def _wait_for_tests(
    waits: dict[str, list[str]], children: dict[str, list[str]], order: list[str], tests: list[str]
) -> None:
    """A test holds back whatever lies below all of its parents."""
    shared = {parent for test in tests if len(waits[test]) > 1 for parent in waits[test]}
    bit = {key: 1 << index for index, key in enumerate(shared)}
    above = dict.fromkeys(order, 0)
    for key in order if shared else ():
        for child in children[key]:
            above[child] |= above[key] | bit.get(key, 0)
    for test in tests:
        parents = waits[test]
        if not parents:
            continue
        needed = sum(bit[parent] for parent in parents) if len(parents) > 1 else 0
        pending = [max(parents, key=lambda parent: (above[parent] & needed).bit_count())]
        seen = set(pending)
        for key in pending:
            for child in children[key]:
                if child not in seen:
                    seen.add(child)
                    if above[child] & needed == needed:
                        waits[child].append(test)
                    else:
                        pending.append(child)
