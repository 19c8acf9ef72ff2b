"""Replace a relation without losing the views and foreign keys that depend on it.

Postgres ties a view to the very table that it was made from, so dbt's DROP ... CASCADE removes it.
"""

from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from headrace.core.errors import DatabaseError, Refusal
from headrace.warehouses.postgres.dialect import PostgresRelation
from headrace.warehouses.relation import Relation, literal

if TYPE_CHECKING:
    from headrace.warehouses.postgres.session import Session

# Two builds may share a dependent, so they set dependents aside in turn.
_TAKE_TURNS = "select pg_advisory_xact_lock(hashtext('headrace dependents'))"
_ANY = """select exists (select from pg_depend where refobjid = {0} and deptype = 'n'
    and refclassid = 'pg_class'::regclass
    and classid in ('pg_rewrite'::regclass, 'pg_constraint'::regclass))"""
# Each dependent view, parents first, with the statements that would make it again.
_VIEWS = """
with recursive below (oid, depth) as (
    select {0}::oid, 0
    union
    select r.ev_class, below.depth + 1 from below
    join pg_depend d on d.refobjid = below.oid and d.refclassid = 'pg_class'::regclass
        and d.classid = 'pg_rewrite'::regclass
    join pg_rewrite r on r.oid = d.objid and r.ev_class != below.oid
), views as (
    select c.*, n.nspname, format('%I.%I', n.nspname, c.relname) as name, depth,
        case c.relkind when 'm' then 'materialized view' else 'view' end as kind
    from (select oid, max(depth) as depth from below where depth > 0 group by oid) as deepest
    join pg_class c using (oid) join pg_namespace n on n.oid = c.relnamespace
)
select nspname, relname, kind, concat_ws(E';\\n',
    format('create %s %s %s as %s %s', kind, name,
        'with (' || array_to_string(reloptions, ', ') || ')', rtrim(pg_get_viewdef(oid), ';'),
        case when not relispopulated then 'with no data' end),
    format('alter %s %s owner to %s', kind, name, relowner::regrole),
    format('comment on %s %s is %L', kind, name, obj_description(oid, 'pg_class')),
    (select string_agg(format('comment on column %s.%I is %L', name, attname, description), ';')
        from pg_attribute join pg_description on objoid = attrelid and objsubid = attnum
        where attrelid = views.oid),
    (select string_agg(format('grant %s %s on %s to %s %s', privilege_type, columns, name,
            case grantee when 0 then 'public' else grantee::regrole::text end,
            case when is_grantable then 'with grant option' end), ';')
        from (select '' as columns, relacl as acl union all
            select format('(%I)', attname), attacl from pg_attribute where attrelid = views.oid
        ) as lists, aclexplode(acl)),
    (select string_agg(pg_get_indexdef(indexrelid), ';') from pg_index where indrelid = views.oid),
    (select string_agg(pg_get_triggerdef(t.oid), ';') from pg_trigger t where tgrelid = views.oid),
    (select string_agg(rtrim(pg_get_ruledef(r.oid), ';'), ';') from pg_rewrite r
        where ev_class = views.oid and rulename != '_RETURN')
) from views order by depth"""
_KEYS = """select n.nspname, c.relname, quote_ident(conname), pg_get_constraintdef(k.oid)
from pg_constraint k join pg_class c on c.oid = conrelid
join pg_namespace n on n.oid = c.relnamespace
where confrelid = {0} and conrelid != confrelid and conparentid = 0"""


@contextmanager
def set_aside_dependents(
    session: "Session", existing: Relation, rebuilt: Container[object]
) -> Iterator[None]:
    """Within the open transaction, drop the dependents, and afterwards make them again."""
    oid = f"{literal(existing.render())}::regclass"
    if not session.query(_ANY.format(oid))[0][0]:
        yield
        return
    session.execute(_TAKE_TURNS)

    def relation(schema: str, name: str) -> Relation:
        return PostgresRelation(session.warehouse.database, schema, name)

    views = [(relation(*row[:2]), *row[2:]) for row in session.query(_VIEWS.format(oid))]
    keys = [(relation(*row[:2]), *row[2:]) for row in session.query(_KEYS.format(oid))]
    drops = [f"drop {kind} {view}" for view, kind, _ in reversed(views)]
    drops += [f"alter table {table} drop constraint {name}" for table, name, _ in keys]
    if drops:
        session.execute(";\n".join(drops))
    yield
    restores: list[tuple[Any, Any]] = [(view, sql) for view, _, sql in views]
    restores += [(t, f"alter table {t} add constraint {name} {sql}") for t, name, sql in keys]
    if not restores or not session.attempt(";\n".join(sql for _, sql in restores)):
        return
    for dependent, sql in restores:
        if error := session.attempt(sql):
            _give_up(session, existing, dependent, error, rebuilt)


def _give_up(
    session: "Session",
    existing: Relation,
    dependent: Relation,
    error: DatabaseError,
    rebuilt: Container[object],
) -> None:
    if dependent.key not in rebuilt:
        raise Refusal(
            f"Rebuilding {existing} would break {dependent}, which depends on it: "
            f"{str(error).splitlines()[0]}. Nothing was changed.",
            hint=f"Build both in one run (--select {existing.identifier}+), or drop the dependent.",
        )
    # Its own build, later in this run, makes it again.
    session.warehouse.doubt(str(dependent.identifier))
