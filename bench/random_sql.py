"""A project of random but valid DuckDB models over small CSV files, to test lineage by running it.

Every column is a small whole number, so that any expression fits anywhere and joins match often.
Every query gives the same rows on every run.
"""

import random
from pathlib import Path
from typing import NamedTuple


class Relation(NamedTuple):
    sql: str
    columns: list[str]


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.count = 0

    def name(self, letter: str = "c") -> str:
        self.count += 1
        return f"{letter}{self.count}"

    def expression(self, names: list[str], other: Relation) -> str:
        a, b, c = self.rng.choices(names, k=3)
        x, y = self.rng.choices(other.columns, k=2)
        inner = self.name("t")
        is_qualified = "." in a
        return self.rng.choice(
            [
                *(a, a, a, f"({a} + {b}) % 7", f"coalesce({a}, {b})", f"cast({a} as bigint)"),
                f"case when {a} > 2 then {b} else {c} end",
                f"count(*) over (partition by {a})",
                f"max({a}) over (partition by {b} order by {c})",
                f"rank() over (order by {a} desc)",
                f"({{'p': {a}, 'q': 1}}).p",
                f"list_max(list_transform([{a}, 1], lambda item: item + {b})) % 7",
                f"(select max({inner}.{x}) from {other.sql} as {inner}"
                + f" where {inner}.{y} = {a}" * is_qualified
                + ")",
            ]
        )

    def condition(self, names: list[str], other: Relation) -> str:
        a, b = self.rng.choices(names, k=2)
        x, inner = self.rng.choice(other.columns), self.name("t")
        return self.rng.choice(
            [
                *(f"{a} > 0", f"{a} is distinct from {b}", f"({a} < 5 or {b} is null)"),
                f"{a} in (select {inner}.{x} from {other.sql} as {inner})",
                f"exists (select * from {other.sql} as {inner} where {inner}.{x} >= {a})",
            ]
        )

    def query(self, relations: list[Relation], depth: int) -> Relation:
        rng = self.rng
        if depth and rng.random() < 0.7:
            inner = self.query(relations, depth - 1)
            if rng.random() < 0.5:
                return self.step(Relation(f"({inner.sql})", inner.columns), rng.choice(relations))
            name = self.name("w")
            outer = self.step(Relation(name, inner.columns), rng.choice(relations))
            return Relation(f"with {name} as ({inner.sql})\n{outer.sql}", outer.columns)
        return self.step(rng.choice(relations), rng.choice(relations))

    def select(self, expressions: list[str], rest: str) -> Relation:
        names = [self.name() for _ in expressions]
        listed = ", ".join(map("{} as {}".format, expressions, names))
        return Relation(f"select {listed} {rest}", names)

    def step(self, left: Relation, right: Relation) -> Relation:
        rng, t, u, new = self.rng, self.name("t"), self.name("t"), self.name()
        source, columns = f"from {left.sql} as {t}", left.columns
        own, theirs = [f"{t}.{c}" for c in columns], [f"{u}.{c}" for c in right.columns]
        a, b, c = rng.sample(columns, 3)
        x, y = rng.sample(right.columns, 2)
        others = [name for name in columns if name != a]

        def some(names: list[str]) -> list[str]:
            return [self.expression(names, right) for _ in range(rng.randint(3, 4))]

        match rng.randrange(19):
            case 0 | 1:
                return self.select(some(rng.choice([own, columns])), source)
            case 2:
                return Relation(f"select * {source} where {self.condition(own, right)}", columns)
            case 3:
                return Relation(
                    f"select * exclude ({a}), {b} + 1 as {new} {source}", [*others, new]
                )
            case 4:
                change = f"replace ({self.expression(own, right)} as {b}) rename ({a} as {new})"
                return Relation(
                    f"select {t}.* {change} {source}", [new if n == a else n for n in columns]
                )
            case 5:
                side = rng.choice(["left", "inner", "full", "right"])
                join = f"{source} {side} join {right.sql} as {u} on {t}.{a} = {u}.{x}"
                return self.capped(self.select(some(own + theirs), join))
            case 6:
                side = rng.choice(["left", "inner", "full"])
                keyed = f"(select {x} as {a}, max({y}) as {new} from {right.sql} group by 1) as {u}"
                return Relation(
                    f"select * {source} {side} join {keyed} using ({a})", [*columns, new]
                )
            case 7:
                group = rng.choice(["all", "1", a, f"rollup ({a})"])
                measures = [a, f"sum({b})::bigint % 7", f"count(*) filter (where {c} > 1)"]
                return self.select(
                    measures,
                    f"{source} group by {group}" + f" having max({c}) > 0" * (rng.random() < 0.3),
                )
            case 8:
                kind = rng.choice(["union all", "union all", "union", "except", "except all"])
                second = ", ".join(rng.sample(right.columns, 3))
                return Relation(
                    f"select {a}, {b}, {c} {source} {kind} select {second} from {right.sql}",
                    [a, b, c],
                )
            case 9:
                second = f"select {x} as {b}, {y} as {new} from {right.sql}"
                return Relation(f"select {a}, {b} {source} union all by name {second}", [a, b, new])
            case 10:
                rank = f"rank() over (partition by {a} order by {b})"
                return Relation(f"select * {source} qualify {rank} < 3", columns)
            case 11:
                return Relation(f"select distinct {a}, {b}, {c} {source}", [a, b, c])
            case 12:
                inner = (
                    f"select max({u}.{x}) as {new} from {right.sql} as {u} where {u}.{y} = {t}.{a}"
                )
                return Relation(f"select * {source}, lateral ({inner})", [*columns, new])
            case 13:
                items = f"unnest([{t}.{a}, {t}.{b}]) as {u}({new})"
                return self.capped(Relation(f"select * {source}, {items}", [*columns, new]))
            case 14:
                kind = rng.choice(["semi", "anti"])
                return Relation(
                    f"select * {source} {kind} join {right.sql} as {u} on {t}.{a} = {u}.{x} + 2",
                    columns,
                )
            case 15:
                later = self.name()
                return Relation(
                    f"select {a} + 1 as {new}, {new} * {b} % 7 as {later}, {c} {source}",
                    [new, later, c],
                )
            case 16:
                pivot = f"pivot (max({c}) for {b} in (1 as {new}, 2 as {new}b))"
                return Relation(
                    f"select * from (select {a}, {b}, {c} {source}) {pivot}", [a, new, f"{new}b"]
                )
            case 17:
                unpivot = f"unpivot ({new} for {new}k in ({b}, {c}))"
                rows = (
                    f"from (select {a}, {b}::bigint as {b}, {c}::bigint as {c} {source}) {unpivot}"
                )
                return self.capped(self.select([a, new, f"length({new}k)"], rows))
        return Relation(
            f"select coalesce(columns('^({a}|{b}|{c})$'), 0) as \"\\0\" {source}",
            [n for n in columns if n in (a, b, c)],
        )

    def capped(self, query: Relation) -> Relation:
        """Joins multiply rows, so keep some."""
        return Relation(f"select * from ({query.sql}) order by all limit 40", query.columns)


def write_project(folder: Path, models: int, seed: int) -> None:
    writer, files, relations = Writer(seed), {}, []
    rng = writer.rng
    for name in ("seeds/first", "seeds/second", "data/third"):
        columns = [writer.name() for _ in range(4)]
        rows = [[rng.choice("01234560123456 ").strip() for _ in columns] for _ in range(16)]
        files[f"{name}.csv"] = "".join(",".join(row) + "\n" for row in (columns, *rows))
        # Nothing declares the source's columns, so lineage must follow them unseen.
        call = "source('raw', 'third')" if "data" in name else f"ref('{name[6:]}')"
        relations.append(Relation(f"{{{{ {call} }}}}", columns))
    for number in range(models):
        query = writer.query(relations[:3] * 2 + relations, depth=2)
        kind = rng.choice(["view", "table", "table", "ephemeral", "incremental"])
        sql = f"{{{{ config(materialized='{kind}') }}}}\n{query.sql}"
        if kind == "incremental":
            a, b = rng.sample(query.columns, 2)
            later = f"where {a} >= (select max({b}) - 1 from {{{{ this }}}})"
            sql = (
                sql.replace("\n", "\nselect * from (", 1)
                + f")\n{{% if is_incremental() %}}{later}{{% endif %}}"
            )
        files[f"models/m{number}.sql"] = sql
        relations.append(Relation(f"{{{{ ref('m{number}') }}}}", query.columns))
    files["models/sources.yml"] = (
        "sources: [{name: raw, tables: [{name: third, meta: {external_location: data/third.csv}}]}]"
    )
    files["dbt_project.yml"] = "name: shop\nprofile: shop\n"
    files["profiles.yml"] = "shop: {outputs: {default: {type: duckdb, path: shop.duckdb}}}\n"
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
