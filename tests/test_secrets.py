"""No secret reaches the terminal, the logs, the artifacts or the cache."""

import pytest

SECRET = "made-up-4471"
ENV = {"DBT_ENV_SECRET_WORD": SECRET}
FROM_ENV = "\"{{ env_var('DBT_ENV_SECRET_WORD') }}\""


def profile(project, *lines):
    offline = "config_options: {autoinstall_known_extensions: false}"
    lines = ("type: duckdb", "path: shop.duckdb", offline, *lines)
    fields = "".join(f"      {line}\n" for line in lines)
    project.write("profiles.yml", f"shop:\n  target: dev\n  outputs:\n    dev:\n{fields}")


def leaks(project, *commands):
    """The commands and the written files in which the secret shows."""
    found = [c for c in commands if SECRET in project.run(c, env=ENV, expect=None).output]
    written = [*project.root.glob("target/**/*"), *project.root.glob("logs/*")]
    return found + [f.name for f in written if f.is_file() and SECRET.encode() in f.read_bytes()]


@pytest.mark.parametrize(
    "line",
    [
        f"password: *{SECRET}",
        f"password: !{SECRET} x",
        f"password: '{SECRET}",
        f"password: {SECRET}: x",
        f"password: !!int {SECRET}",
        f'password: "{{{{ {SECRET} x }}}}"',
        f"threads: {FROM_ENV}",
        "threads: \"{{ env_var('DBT_ENV_SECRET_WORD') | as_number }}\"",
        f"settings: {{threads: {FROM_ENV}}}",
        f"settings: {{s3_secret_access_kye: {SECRET}}}",
        f"secrets: [{{type: http, bearer_tokn: {SECRET}, extra: 'a b'}}]",
        f"attach: [{{path: 'missing/x.duckdb', options: {{encryption_key: {SECRET}}}}}]",
    ],
)
def test_a_broken_profile_keeps_its_secret(project, line):
    project.write("models/m.sql", "select 1")
    profile(project, line)
    assert leaks(project, "run --debug") == []
    assert project.run("run", env=ENV, expect=None).code != 0


@pytest.mark.parametrize("value", [SECRET, FROM_ENV])
def test_a_sound_profile_keeps_its_secret(project, value):
    profile(project, f"password: {value}", f"secrets: [{{type: http, bearer_token: {value}}}]")
    project.write(
        "models/m.sql",
        "{{ config(meta={'t': target | string}) }} {{ log(target, true) }} select 1 as n",
    )
    assert leaks(project, "build --debug --log-format json", "debug", "docs generate") == []
    assert project.query("from m") == [(1,)]


def test_a_secret_that_reaches_the_target_is_masked(project):
    profile(project, f"external_root: {FROM_ENV}")
    project.write(
        "models/m.sql",
        "{{ config(materialized='table', meta={'root': target.external_root}) }}"
        "{{ print(target.external_root) }} select '{{ target.external_root }}' as word",
    )
    commands = ("run", "ls --output json", "show -s m", "compile -s m", "docs generate", "debug")
    assert leaks(project, *commands) == []
    assert project.query("from m") == [(SECRET,)]


def test_a_secret_var_is_masked_everywhere(project):
    word = "{{ var('DBT_ENV_SECRET_OTHER') }}"
    project.write("models/m.sql", f"{{{{ config(materialized='table') }}}} select '{word}'::int")
    project.write("models/s.yml", f'models: [{{name: m, description: "{word}"}}]')
    given = f"--vars '{{DBT_ENV_SECRET_OTHER: {SECRET}x}}'"
    output = project.run(f"build --debug {given}", expect=1).output
    assert SECRET not in output
    assert leaks(project) == []


def test_a_model_cannot_read_a_secret_variable(project):
    project.write("models/m.sql", "select '{{ env_var('DBT_ENV_SECRET_WORD') }}'")
    assert "DBT_ENV_SECRET_WORD" in project.run("parse", env=ENV, expect=2).output
    assert leaks(project, "compile") == []
