"""Choose one version of every package that a project needs, directly or through another."""

from collections.abc import Mapping
from concurrent.futures import Executor

from headrace.deps.declared import Entry, PackageError
from headrace.deps.sources import Package, Sources

Key = tuple[str, ...]
ROUNDS = 100


def resolve(declared: list[Entry], sources: Sources, pool: Executor) -> list[Package]:
    """Choose, gather what the choices ask for, and choose again until nothing moves.

    Demands are gathered afresh each round, so a version that was passed over leaves none behind.
    For the same reason a conflict is an error only if it is still there at the end.
    """

    def attempt(entries: list[Entry]) -> Package | PackageError:
        try:
            return sources.find(entries)
        except PackageError as error:
            return error

    answered: dict[Key, list[Entry]] = {}
    chosen: dict[Key, Package | PackageError] = {}
    for _ in range(ROUNDS):
        demands = _demands(declared, chosen)
        changed = [key for key, entries in demands.items() if answered.get(key) != entries]
        if not changed:
            return [_settled(chosen[key]) for key in demands]
        chosen.update(zip(changed, pool.map(attempt, map(demands.get, changed)), strict=True))
        answered |= demands
    unsettled = ", ".join(demands[key][0].label for key in changed)
    raise PackageError(
        f"The versions of {unsettled} do not settle in {ROUNDS} rounds.", hint="Pin one of them."
    )


def _demands(
    declared: list[Entry], chosen: Mapping[Key, Package | PackageError]
) -> dict[Key, list[Entry]]:
    demands: dict[Key, list[Entry]] = {}
    pending = list(declared)
    for entry in pending:
        if entry.key not in demands and isinstance(package := chosen.get(entry.key), Package):
            pending += package.needs
        demands.setdefault(entry.key, []).append(entry)
    return demands


def _settled(choice: Package | PackageError) -> Package:
    if isinstance(choice, PackageError):
        raise choice
    return choice


def check_names(packages: list[Package], root_name: str) -> None:
    # Folder names that differ only in letter case are one folder on some systems.
    seen: dict[str, Entry] = {}
    for package in packages:
        entry = package.entry
        if package.name == root_name:
            entry.refuse(f"{entry.label} has the same name as this project, '{root_name}'.")
        if (other := seen.setdefault(package.name.lower(), entry)) is not entry:
            entry.refuse(
                f"Two packages are named '{package.name}': {other.label}, which {other.asker} "
                f"asks for, and {entry.label}.",
                "Take it from one place only.",
            )
