"""Small projects for testing rules, as mappings of paths to text, and a way to check them."""

import json
import subprocess
from pathlib import Path

from headrace.cli.main import main

YAML = "models/schema.yml"
RAW = {"models/raw/sources.yml": "sources:\n- name: raw\n  tables:\n  - name: a\n  - name: b\n"}
OWNER = "owner: {name: Finance, email: finance@example.com}"
CONTRACT = "config: {materialized: table, contract: {enforced: true}}"
TABLE = "{{ config(materialized='table') }} "


def reads(*names):
    """A model with a parent on each line from the second."""
    calls = [f"source{tuple(n.split('.'))}" if "." in n else f"ref('{n}')" for n in names]
    return "select 1 as id" + "".join(f"\n-- {{{{ {call} }}}}" for call in calls)


def sql(**models):
    return {f"models/{name}.sql": code for name, code in models.items()}


def described(*lines, name="m"):
    return {YAML: f"models:\n- name: {name}\n" + "".join(f"  {line}\n" for line in lines)}


def columns(*entries, lead=CONTRACT):
    """The columns are on lines 5 onward."""
    return described(lead, "columns:", *(f"- {{{entry}}}" for entry in entries))


def exposure(*lines, owner=OWNER, name="e"):
    """The lines given are on lines 5 onward."""
    text = f"exposures:\n- name: {name}\n  type: dashboard\n  {owner}\n"
    return {f"models/{name}.yml": text + "".join(f"  {line}\n" for line in lines)}


def source(*lines):
    return {YAML: "sources:\n- name: raw\n" + "".join(f"  {line}\n" for line in lines)}


M = sql(m=reads())
ON_M = "depends_on: [ref('m')]"


KEY = "name: id, data_type: int, constraints: [{type: primary_key}, {type: not_null}]"
PII = source("tables: [{name: a, columns: [{name: email, tags: [PII]}, {name: id}]}]")
PUBLIC = "{{ config(access='public') }} "


def checker(project, capsys):
    """Write files, then run one rule in this process, which is several times as quick."""

    def run(rule, files, options=None):
        for path, text in files.items():
            project.remove(path) if text is None else project.write(path, text.encode())
        if options:
            project.write("headrace.yml", json.dumps({"check": {"rules": {rule: options}}}))
        code = main(["check", "--rule", rule, "--format", "json"], project.env, str(project.root))
        output = capsys.readouterr()
        assert code in (0, 1), output.err
        findings = json.loads(output.out)["findings"]
        assert code == any(finding["severity"] == "error" for finding in findings)
        return findings

    return run


def places(findings):
    return [f"{Path(finding['file']).name}:{finding['line']}" for finding in findings]


def with_orders(project):
    project.write("models/raw/sources.yml", "sources: [{name: raw, tables: [{name: orders}]}]")
    project.write("models/stg_orders.sql", "select 1 as id from {{ source('raw', 'orders') }}")
    project.write("models/fct_orders.sql", "select id from {{ ref('stg_orders') }}")
    return project


def found(project, arguments="--rule undocumented_models", expect=(0, 1)):
    """Each finding as its rule and the name of its resource."""
    report = json.loads(project.run(f"check --format json {arguments}", expect=expect).stdout)
    return [(f["rule"], (f["unique_id"] or "").rpartition(".")[2]) for f in report["findings"]]


def names(*arguments):
    return [name for _, name in found(*arguments)]


def git(project, *arguments, when="2020-01-02T12:00:00Z"):
    env = project.env | {"GIT_COMMITTER_DATE": when, "GIT_CONFIG_GLOBAL": "/dev/null"}
    who = ["-c", "user.name=Data team", "-c", "user.email=data@example.com"]
    subprocess.run(
        ["git", *who, *arguments], cwd=project.root, env=env, check=True, capture_output=True
    )


def commit(project, **options):
    git(project, "init")
    git(project, "add", "models", "dbt_project.yml")
    git(project, "commit", "-m", "Change", **options)
