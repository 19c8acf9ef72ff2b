"""After any edits, a parse that uses the cache equals one that does not."""

import json
import random
import re

import pytest

from harness.project import PROJECT_FILE

# Each file's possible contents. None removes the file.
FILES = {
    "dbt_project.yml": [
        PROJECT_FILE + extra
        for extra in (
            "",
            "vars: {kind: table, parent: b}",
            "vars: {shop: {kind: incremental}}",
            "models: {shop: {+tags: [all], deep: {+schema: deep}}}",
            "models: {+materialized: \"{{ env_var('KIND', 'view') }}\"}",
            "models: {+meta: {on: '{{ target.name }}'}}\ndata_tests: {+severity: warn}",
            "on-run-end: \"select '{{ var('kind', 1) }}'\"\nseeds: {+schema: raw}",
            "quoting: {identifier: false}\nsources: {+tags: [raw]}",
        )
    ],
    "models/a.sql": [
        "select 1",
        "select 2",
        "{{ config(alias=var('kind', 'a') ~ '_a') }} select 1",
    ],
    "models/b.sql": ["select 1", "{{ config(tags=[env_var('KIND', 'none')]) }} select 1"],
    "models/c.sql": [
        None,
        "from {{ ref(var('parent', 'a')) }}",
        "{{ config(enabled=target.name == 'dev') }} from {{ source('raw', 'feed') }}",
        "{{ config(materialized=var('kind', 'view')) }} {{ body() if body is defined }}",
        "{% if target.schema == 'prod' %} from {{ ref('b') }} {% else %} select 1 {% endif %}",
    ],
    "models/deep/d.sql": [
        None,
        "{{ config(meta={'me': this | string}) }} select {{ dbt.concat(['1', '2']) }}",
        "{{ config(tags=['x'] if var.has_var('parent') else []) }} from {{ ref('s') }}",
    ],
    "macros/body.sql": [
        None,
        "{% macro body() %} from {{ ref('a') }} {% endmacro %}",
        "{% macro body() %}{{ adapter.dispatch('inner')() }}{% endmacro %}"
        "{% macro default__inner() %}{{ config(tags=[var('kind', 'k')]) }}{% endmacro %}",
    ],
    "macros/variants.sql": [
        None,
        "{% macro duckdb__inner() %} from {{ ref('b') }} {% endmacro %}",
        "{% macro default__concat(x) %}{{ config(tags=['joined']) }}{% endmacro %}",
        "{% test unique(model, column_name) %}{{ config(limit=3) }} {{ ref('b') }}{% endtest %}",
        "{% macro ref(name) %}{{ return(builtins.ref('s')) }}{% endmacro %}",
    ],
    "macros/names.sql": [
        None,
        "{% macro generate_schema_name(c, node) %}{{ env_var('KIND', 'x') }}_{{ c }}{% endmacro %}",
        "{% macro generate_alias_name(c, node) %}{{ target.name }}_{{ node.name }}{% endmacro %}",
    ],
    "models/properties.yml": [
        None,
        "models: [{name: a, description: \"{{ doc('note') }}\", config: {tags: [yaml]}}]",
        "models: [{name: a, columns: [{name: n, data_tests: [unique, not_null]}]}]",
        "models: [{name: b, config: {schema: \"{{ var('kind', 'y') }}\"}}]",
        "models: [{name: c, columns: [{name: n, data_tests: [unique]}]}]",
        "exposures: [{name: e, type: ml, owner: {name: Data}, depends_on: [\"ref('a')\"]}]",
    ],
    "models/sources.yml": [
        "sources: [{name: raw, tables: [{name: feed}]}]",
        "sources: [{name: raw, schema: \"{{ env_var('KIND', 'z') }}\", tables: [{name: feed}]}]",
        "sources: [{name: raw, database: '{{ target.name }}', tables: [{name: feed}]}]",
    ],
    "models/notes.md": ["{% docs note %}One{% enddocs %}", "{% docs note %}Two{% enddocs %}"],
    "seeds/s.csv": ["n\n1\n", "n\n2\n"],
    "snapshots/h.sql": [
        None,
        "{% snapshot h %}{{ config(unique_key='n', strategy='check', check_cols='all', "
        "target_schema=target.schema) }} from {{ ref('a') }}{% endsnapshot %}",
    ],
    ".dbtignore": [None, "models/deep/"],
}
SETTINGS = {
    "--target": ["dev", "ci", "prod"],
    "--vars": ["{}", "{kind: table}", "{kind: view, parent: b}", "{unread: 1}"],
    "KIND": [None, "table", "view"],
}


def parse(project, chosen, folder, *flags):
    words = ["--target", chosen["--target"], "--vars", chosen["--vars"], "--target-path", folder]
    env = {"KIND": chosen["KIND"]} if chosen["KIND"] else {}
    outcome = project.run(["parse", *words, *flags], env=env, expect=None)
    messages = [line.partition("  ")[2] for line in outcome.output.splitlines()]
    if outcome.code:
        return outcome.code, messages, None

    def timeless(entry):
        return {key: value for key, value in entry.items() if key != "created_at"}

    manifest = json.loads(project.read(f"{folder}/manifest.json"), object_hook=timeless)
    return 0, [m for m in messages if "Warning" in m], manifest | {"metadata": None}


# Among many files that never change, the edits are saved apart from the rest of the cache.
@pytest.mark.parametrize(("seed", "still_files"), [(1, 0), (2, 0), (3, 120)])
def test_a_cached_parse_equals_a_cold_one(project, seed, still_files):
    for number in range(still_files):
        project.write(f"macros/still/m{number}.sql", f"{{% macro m{number}() %}}{{% endmacro %}}")
    dice, choices, sound = random.Random(seed), FILES | SETTINGS, 0
    chosen = {}
    for step in range(20):
        for name in dice.sample(list(choices), dice.choice([1, 2, 3]) if step else len(choices)):
            others = [each for each in choices[name] if each != chosen.get(name, ...)]
            chosen[name] = dice.choice(others)
            if name in FILES and chosen[name] is None:
                (project.root / name).unlink(missing_ok=True)
            elif name in FILES:
                project.write(name, chosen[name])
        cached = parse(project, chosen, "target")
        assert cached == parse(project, chosen, "cold", "--no-partial-parse"), (step, chosen)
        sound += cached[0] == 0
    assert sound > 10


def test_an_edit_or_a_failure_costs_only_that_file(project):
    for number in range(30):
        project.write(f"models/m{number}.sql", f"{{{{ log('read m{number}', true) }}}} select 1")

    def read(expect=0):
        return re.findall(r"read (m\d+)\n", project.run("parse", expect=expect).stderr)

    assert len(read()) == 30
    project.append("models/m1.sql", " -- edited")
    assert read() == ["m1"]
    assert read() == []
    project.append("models/m0.sql", "{{ oops")
    assert read(expect=2) == []
    project.replace("models/m0.sql", "{{ oops", " -- mended")
    assert read() == ["m0"]
