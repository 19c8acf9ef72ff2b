"""How two traces of one node differ."""

from collections.abc import Iterable

from msgspec import Struct

from headrace.lineage import ALL, Column, Trace


class SchemaDiff(Struct):
    added: list[str] = []
    removed: list[str] = []
    # The new name of each removed column that lives on under another.
    renamed: dict[str, str] = {}
    # The columns that are computed in another way. ALL stands for those that are not listed.
    changed: list[str] = []
    rows: bool = False
    # Whether it passed on columns of unknown names, and no longer does.
    closed: bool = False
    opened: bool = False
    # Columns that seem added or removed only because a name is misspelt, here or upstream.
    misspelt: set[str] = set()


def diff_traces(old: Trace, new: Trace, names_read: Iterable[str]) -> SchemaDiff:
    """`names_read` are those that readers ask for, which the old node may have had unlisted."""
    diff = SchemaDiff(rows=old.mark != new.mark)
    for name in dict.fromkeys([*old.by_name, *new.by_name, *new.excluded, *sorted(names_read)]):
        before, after = old.column(name), new.column(name)
        if before is None:
            diff.added += [name] * (after is not None)
        elif after is None:
            diff.removed.append(name)
        elif before.mark == after.mark:
            continue
        elif name not in old.by_name and not _computed_from_itself(after):
            diff.added.append(name)
        elif name not in new.by_name and not _computed_from_itself(before):
            diff.removed.append(name)
        else:
            diff.changed.append(name)
    if old.others and new.others and old.others.mark != new.others.mark:
        diff.changed.append(ALL)
    diff.closed, diff.opened = new.complete > old.complete, old.complete > new.complete
    for name in diff.removed:
        mark = (old.column(name) or Column(name)).mark
        twins = [added for added in diff.added if (new.column(added) or Column(added)).mark == mark]
        if mark and twins:
            diff.renamed[name] = twins[0]
            diff.added.remove(twins[0])
    return diff


def _computed_from_itself(column: Column) -> bool:
    """If so, `select *` of the same parent has a column of this name too."""
    return any(edge.column == column.name for edge in column.inputs)
