"""Headrace and dbt-core continue each other's tables, and read each other's state.

Without dbt, the tests use what it wrote for this project, in recordings/handover.json. With
HEADRACE_TEST_DBT naming a dbt executable, they also run it; add HEADRACE_TEST_RECORD=1 to make the
recording again.
"""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

DBT = os.environ.get("HEADRACE_TEST_DBT")
RECORDING = Path(__file__).parent / "recordings" / "handover.json"
needs_dbt = pytest.mark.skipif(not DBT, reason="HEADRACE_TEST_DBT is not set")

# The source on each day: rows change, gain NULLs, go and return, and a column appears.
DAYS = [
    "(1, 'a', 'gold', 1), (2, 'a', 'iron', 1), (3, 'b', null, 1), (4, 'b', 'iron', 1)",
    "(1, 'a', 'iron', 2), (3, 'b', 'gold', 2), (4, 'b', 'iron', 1), (5, 'a', null, 2)",
    "(1, 'a', null, 3), (2, 'a', 'iron', 3), (3, 'b', 'gold', 2), (5, 'a', null, 2)",
    "(1, 'a', null, 3), (2, 'a', 'gold', 4), (4, 'b', 'gold', 4)",
]
STRATEGIES = [
    {"strategy": "timestamp", "updated_at": "edited", "unique_key": "id"},
    {"strategy": "check", "check_cols": "all", "unique_key": ["id", "part"]},
]
SNAPSHOTS = [
    strategy | {"hard_deletes": deletes}
    for strategy, deletes in itertools.product(STRATEGIES, ("ignore", "invalidate", "new_record"))
] + [
    STRATEGIES[0]
    | {"hard_deletes": "new_record", "dbt_valid_to_current": "timestamp '9999-12-31'"}
    | {"snapshot_meta_column_names": {"dbt_valid_to": "until", "dbt_scd_id": "version_id"}},
    STRATEGIES[1] | {"check_cols": ["tier"], "updated_at": "edited"},
]
PROJECT = {
    "macros/own.sql": """
        {% macro duckdb__snapshot_get_time() %}
          (select max(edited) + interval 1 hour from main.feed)
        {% endmacro %}

        {%- macro doubled(column) %}2 * {{ column }}{% endmacro -%}

        {% test above(model, column_name, floor) %}
          select * from {{ model }} where {{ column_name }} <= {{ floor }}
        {% endtest %}
        """,
    "seeds/tiers.csv": "tier,rank\ngold,1\niron,2\n",
    "models/priced.sql": """
        {{ config(post_hook='select 2', pre_hook=['select 3'], meta={'owner': 'finance'}) }}
        select id, {{ doubled('id') }} as price from {{ source('shop', 'feed') }}
        """,
    "models/passing.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('tiers') }}",
    "models/ranks_v1.sql": "select rank from {{ ref('passing') }}",
    "models/ranks_v2.sql": "select rank, tier from {{ ref('passing') }}",
    "models/notes.md": "{% docs price %}Twice the id.{% enddocs %}",
    "tests/is_priced.sql": "{{ config(severity='warn') }} from {{ ref('priced') }} where price < 0",
    "analyses/look.sql": "select * from {{ ref('priced') }}",
    "snapshots/in_sql.sql": """
        {% snapshot in_sql %}
        {{ config(unique_key='id', strategy='check', check_cols=['tier'], schema='past') }}
        select * from {{ source('shop', 'feed') }}
        {% endsnapshot %}
        """,
    "models/properties.yml": """
        groups: [{name: finance, owner: {email: finance@example.com}}]
        sources:
          - name: shop
            schema: "{{ var('raw', 'main') }}"
            config: {loaded_at_field: edited, freshness: {warn_after: {count: 1, period: day}}}
            tables:
              - name: feed
                config: {tags: [raw], meta: {team: data}}
                columns: [{name: id, data_tests: [not_null]}]
              - {name: other, identifier: feed, quoting: {identifier: true}}
          - {name: plain, schema: main, tables: [{name: feed}]}
        seeds:
          - {name: tiers, config: {column_types: {rank: integer}}}
        models:
          - name: priced
            description: Prices.
            config:
              materialized: table
              group: finance
              access: public
              contract: {enforced: true}
              persist_docs: {relation: true, columns: true}
            constraints: [{type: check, expression: price > 0}]
            columns:
              - name: id
                data_type: integer
                constraints: [{type: primary_key}]
                data_tests:
                  - unique: {config: {where: id > 0, severity: warn, tags: [key]}}
                  - relationships: {arguments: {to: "source('shop', 'feed')", field: id}}
              - name: price
                data_type: integer
                description: "{{ doc('price') }}"
                data_tests:
                  - above: {name: is_positive, arguments: {floor: 0}, config: {limit: 5}}
          - name: ranks
            latest_version: 2
            columns:
              - {name: rank, data_tests: [{accepted_values: {arguments: {values: [1, 2]}}}]}
            versions: [{v: 1, deprecation_date: 2999-01-01}, {v: 2}]
        unit_tests:
          - name: doubles
            model: priced
            overrides: {vars: {unread: 1}}
            given: [{input: "source('shop', 'feed')", rows: [{id: 3, tier: null}, {id: 2}]}]
            expect: {format: csv, rows: "id,price\\n2,4\\n3,6\\n"}
        exposures:
          - name: board
            type: dashboard
            maturity: high
            owner: {name: Finance}
            depends_on: ["ref('priced')", "ref('ranks', v=1)", "source('shop', 'feed')"]
        """,
}


@pytest.fixture
def shared(project):
    for path, text in PROJECT.items():
        project.write(path, text)
    project.append(
        "dbt_project.yml",
        """
        on-run-start: select 1
        on-run-end: ["select '{{ target.name }}'"]
        models: {shop: {+post-hook: select 4, +tags: [all]}}
        data_tests: {+store_failures: false}
        """,
    )
    snapshots = [
        {"name": f"kept_{number}", "relation": "source('shop', 'feed')", "config": config}
        for number, config in enumerate(SNAPSHOTS)
    ]
    project.write("snapshots/kept.yml", json.dumps({"snapshots": snapshots}))
    for name in ("append", "merge", "delete+insert"):
        project.write(
            f"models/kept_by_{name.replace('+', '_')}.sql",
            f"{{{{ config(materialized='incremental', incremental_strategy='{name}', "
            "unique_key='id', on_schema_change='append_new_columns') }}\n"
            "select * from {{ source('shop', 'feed') }}\n{% if is_incremental() %}"
            "where edited > (select max(edited) from {{ this }}){% endif %}",
        )
    return project


def dbt(project, command):
    env = project.env | {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    done = subprocess.run(
        [DBT, *command.split()], cwd=project.root, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def headrace(project, command):
    return project.run(command).stdout


def build_day(project, engine, day):
    """Build from that day's source, and give each lasting table's definition and rows."""
    project.query(
        "create or replace table feed as select id, part, tier, "
        f"make_timestamp(2020, 1, day, 0, 0, 0) as edited {', 7 as added' if day == 3 else ''} "
        f"from (values {DAYS[day]}) as t(id, part, tier, day)"
    )
    engine(project, "build --select kept_* --indirect-selection empty")
    with project.connect() as connection:
        listing = "select table_name, sql from duckdb_tables() where table_name like 'kept%'"
        return {
            name: [
                definition,
                *map(
                    list,
                    connection.sql(f"select columns(*)::text from {name} order by all").fetchall(),
                ),
            ]
            for name, definition in sorted(connection.sql(listing).fetchall())
        }


def own_part(manifest):
    """The manifest without dbt's own macros and docs, and without what names this machine."""

    def tidy(entry):
        return {k: v for k, v in entry.items() if k not in ("created_at", "root_path")}

    kept = {"metadata": {k: manifest["metadata"][k] for k in ("dbt_schema_version", "dbt_version")}}
    for section in ("nodes", "sources", "exposures", "unit_tests", "groups", "macros"):
        entries = manifest[section].items()
        kept[section] = {k: tidy(v) for k, v in entries if v["package_name"] == "shop"}
    return kept


def recorded():
    return json.loads(RECORDING.read_text())


@pytest.mark.skipif(not (DBT and os.environ.get("HEADRACE_TEST_RECORD")), reason="not recording")
def test_record(shared):
    dbt(shared, "parse")
    recording = {"manifest": own_part(shared.manifest())}
    recording["days"] = [build_day(shared, dbt, day) for day in range(len(DAYS))]
    RECORDING.parent.mkdir(exist_ok=True)
    RECORDING.write_text(json.dumps(recording, separators=(",", ":")) + "\n")
    assert len(recording["days"][-1]) == len(SNAPSHOTS) + 3


def test_our_tables_are_those_that_dbt_would_have_made(shared):
    for day, tables in enumerate(recorded()["days"]):
        assert build_day(shared, headrace, day) == tables, day


def test_we_continue_the_tables_that_dbt_made(shared):
    days = recorded()["days"]
    with shared.connect() as connection:
        for name, (definition, *rows) in days[1].items():
            connection.execute(definition)
            connection.executemany(f"insert into {name} values ({'?,' * len(rows[0])})", rows)
    for day in (2, 3):
        assert build_day(shared, headrace, day) == days[day], day


@needs_dbt
@pytest.mark.parametrize("turns", [(dbt, headrace), (headrace, dbt)], ids=["dbt", "headrace"])
def test_the_engines_take_turns(shared, turns):
    for day, tables in enumerate(recorded()["days"]):
        assert build_day(shared, turns[day % 2], day) == tables, day


# dbt counts its own macros as changed, as after an upgrade, since our state lacks their text.
BUT_MACROS = " ".join(
    f"state:modified.{part}"
    for part in ("body", "configs", "relation", "persisted_descriptions", "contract")
)


def check_state(project, engine):
    listing = "ls --quiet --resource-type all --state state --indirect-selection empty --select "
    rest = " --exclude state:modified.macros" if engine is dbt else ""
    assert engine(project, f"{listing} state:modified {rest}").split() == []
    project.write("seeds/tiers.csv", "tier,rank\ngold,2\n")
    project.append("models/ranks_v2.sql", " limit 1")
    changed = engine(project, listing + (BUT_MACROS if engine is dbt else "state:modified"))
    assert sorted(changed.split()) == ["shop.ranks.v2", "shop.tiers"]


def test_we_read_the_state_that_dbt_wrote(shared):
    shared.write("state/manifest.json", json.dumps(recorded()["manifest"]))
    check_state(shared, headrace)


def test_our_state_has_the_values_that_dbt_compares(shared):
    shared.run("parse")
    theirs, ours = recorded()["manifest"], own_part(shared.manifest())
    fields = (
        *("fqn", "raw_code", "unrendered_config", "checksum", "contract", "macro_sql", "access"),
        *("latest_version", "quoting", "freshness", "loaded_at_field", "owner", "maturity"),
    )

    def compared(manifest):
        return {
            (key, field): entry[field]
            for section in manifest.keys() - {"metadata"}
            for key, entry in manifest[section].items()
            for field in fields
            if field in entry
            # dbt compares the checksums of seeds and unit tests, and the code of everything else.
            and (field != "checksum" or key.startswith(("seed.", "unit_test.")))
            and (field != "raw_code" or "test_metadata" not in entry)
        }

    assert compared(ours) == compared(theirs)


@needs_dbt
@pytest.mark.parametrize("engines", [(dbt, headrace), (headrace, dbt)], ids=["dbt", "headrace"])
def test_each_engine_reads_the_state_of_the_other(shared, engines):
    writer, reader = engines
    writer(shared, "parse")
    shutil.move(shared.root / "target", shared.root / "state")
    check_state(shared, reader)
