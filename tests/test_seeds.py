"""A seed's table holds what its file says."""

import csv
import io
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

# The cells of a column, the type that it gets, and the values if they are not the cells as typed.
COLUMNS = [
    (["1", "-2"], "INTEGER", [1, -2]),
    (["1.0", "2e1"], "INTEGER", [1, 20]),
    (["+5", "-6"], "INTEGER", [5, -6]),
    (["+44", "+1"], "VARCHAR", None),
    (["007", "1"], "VARCHAR", None),
    (["9007199254740993", "1"], "BIGINT", [9007199254740993, 1]),
    (["9" * 30, "1"], "HUGEINT", [int("9" * 30), 1]),
    (["9" * 50, "1"], "VARCHAR", None),
    (["0.30000000000000004", "1e-300"], "DOUBLE", [0.1 + 0.2, 1e-300]),
    (["inf", "1.5"], "DOUBLE", [float("inf"), 1.5]),
    (["Nan", "Inf"], "VARCHAR", None),
    (["12e400", "1"], "VARCHAR", None),
    (["12345678901234567.89", "1"], "DECIMAL(38,2)", [Decimal("12345678901234567.89"), 1]),
    (["9007199254740993", "0.5"], "DECIMAL(38,1)", [9007199254740993, Decimal("0.5")]),
    (["TRUE", " false"], "BOOLEAN", [True, False]),
    (["2024-02-29", "null"], "DATE", [date(2024, 2, 29), None]),
    (["2023-02-29", "2024-01-01"], "VARCHAR", None),
    (["2024-01-01 10:20:30", ""], "TIMESTAMP", [datetime(2024, 1, 1, 10, 20, 30), None]),
    (["2024-01-01 10:20:30.000000", "2024-01-01 10:20:30"], "VARCHAR", None),
    (["2024-01-01T10:20:30.123456789", "2024-01-01T10:20:30"], "VARCHAR", None),
    (["2024-01-01T10:00:00Z", ""], "TIMESTAMP", [datetime(2024, 1, 1, 10), None]),
    (["2024-01-01T10:00:00Z", "2024-01-01T10:00"], "VARCHAR", None),
    (
        ["2024-01-01T10:00:00+01:00", ""],
        "TIMESTAMP WITH TIME ZONE",
        [datetime(2024, 1, 1, 9, tzinfo=UTC), None],
    ),
]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def declare(project, **types):
    entries = ", ".join(f"{name}: '{kind}'" for name, kind in types.items())
    project.append("dbt_project.yml", f"seeds: {{+column_types: {{{entries}}}}}\n")


def test_each_column_gets_a_type_that_keeps_its_values(project):
    header = [f"c{index}" for index in range(len(COLUMNS))]
    project.write("seeds/s.csv", as_csv([header, *zip(*(c[0] for c in COLUMNS), strict=True)]))
    project.run("seed")
    assert [row[1] for row in project.query("describe s")] == [kind for _, kind, _ in COLUMNS]
    loaded = [list(column) for column in zip(*project.query("from s"), strict=True)]
    assert loaded == [values or cells for cells, _, values in COLUMNS]


def test_a_late_value_decides_the_type_too(project):
    project.write("seeds/s.csv", "a,b,c\n" + "1,1,\n" * 30_000 + "2.5,007,x\n")
    project.run("seed")
    assert project.query("select * from s offset 30000") == [(2.5, "007", "x")]


def test_random_text_comes_back_as_it_was_written(project):
    dice, expected = random.Random(7), {}
    for number in range(20):
        rows = [
            tuple("x" + "".join(dice.choices("a ,;|\t\"'\\\n#é東", k=5)) for _ in range(3))
            for _ in range(dice.randrange(1, 6))
        ]
        dialect = {"delimiter": dice.choice(",;|\t"), "lineterminator": dice.choice(["\n", "\r\n"])}
        project.write(f"seeds/s{number}.csv", as_csv([("a", "b", "c"), *rows], **dialect))
        expected[f"s{number}"] = rows
    project.run("seed")
    assert {name: project.query(f"from {name}") for name in expected} == expected


def test_a_name_is_not_a_pattern(project):
    project.write("seeds/g[1].csv", "n,m\n1,1\n")
    project.write("seeds/g1.csv", "n,m\n2,2\n")
    project.run("seed")
    assert project.query('from "g[1]"') == [(1, 1)]


def test_an_unnamed_index_is_named_as_in_dbt(project):
    project.write("seeds/s.csv", ",a,b\n0,1,2\n")
    assert "has no name" in project.run("seed").output
    assert project.query("select a, a_2, b from s") == [(0, 1, 2)]


def test_spaces_around_a_name_are_kept_as_in_dbt_and_reported(project):
    project.write("seeds/s.csv", "a, b\n1, 2\n")
    assert "' b' has spaces" in project.run("seed").output
    assert project.query('select " b" from s') == [(2,)]
    project.append("dbt_project.yml", "seeds: {+quote_columns: false}\n")
    project.run("seed")
    assert project.query("select b from s") == [(2,)]


def test_one_column_keeps_its_nulls(project):
    project.write("seeds/s.csv", b'n\n1\n\nnull\n""\n2\n\n\n')
    project.run("seed")
    assert project.query("from s") == [(1,), (None,), (None,), (None,), (2,)]


def test_quotes_are_read_as_dbt_reads_them(project):
    project.write("seeds/single.csv", "a,b\n'x,y',''\n")
    project.write("seeds/apostrophes.csv", "a,b\n'tis,dogs'\nit's,'x'\n")
    project.write("seeds/escaped.csv", 'a,b\n"5\\" nail",x\n')
    project.run("seed")
    assert project.query("from single") == [("x,y", None)]
    assert project.query("from apostrophes") == [("'tis", "dogs'"), ("it's", "'x'")]
    assert project.query("from escaped") == [('5" nail', "x")]


def test_declared_types_tell_what_they_drop(project):
    declare(
        project, price="decimal(6,2)", day="date", seen="timestamp", cuont="int", fine="numeric"
    )
    row = "3.456,2024-01-01 10:00:00,2024-01-01T10:00:00+02:00,1,0.125"
    project.write("seeds/s.csv", f"price,day,seen,count,fine\n{row}\n")
    output = project.run("seed").output
    for name in ("'price'", "'day'", "'seen'", "'cuont'"):
        assert name in output
    assert "'fine'" not in output


def test_a_declared_integer_is_never_rounded(project):
    declare(project, n="integer")
    project.write("seeds/s.csv", "n,m\n1,1\n2.6,1\n")
    assert "seeds/s.csv:3" in project.run("seed", expect=1).output


def test_declared_dates_load_in_any_spelling_that_has_one_reading(project):
    declare(project, day="date", at="timestamp")
    spellings = [
        "31/01/2024",
        "1/31/2024",
        "31.1.2024",
        "2024/01/31",
        "31-Jan-24",
        '"Jan 31, 2024"',
    ]
    for number, day in enumerate(spellings):
        project.write(f"seeds/s{number}.csv", f"day,at\n{day},1/31/2024 1:05 PM\n,\n")
    project.run("seed")
    for number in range(len(spellings)):
        rows = project.query(f"from s{number}")
        assert rows == [(date(2024, 1, 31), datetime(2024, 1, 31, 13, 5)), (None, None)]


@pytest.mark.parametrize("day", ["01/02/2024", "01-02-03"])
def test_a_declared_date_with_two_readings_is_refused(project, day):
    declare(project, day="date")
    project.write("seeds/s.csv", f"day,n\n{day},1\n")
    assert "more than one order" in project.run("seed", expect=1).output
