"""What the site's file holds, and how it is served."""

import base64
import http.client
import json
import random
import re
import signal
import subprocess
import zlib
from contextlib import contextmanager

import pytest
from markdown_it import MarkdownIt

from harness.project import COMMAND


class Site:
    def __init__(self, project, flags="", env=None):
        self.output = project.run(f"docs generate {flags}", env=env).output
        self.html = project.read("target/index.html")
        self.chunks = {
            name: json.loads(zlib.decompress(base64.b64decode(text)))
            for name, text in re.findall(r'id="chunk-([\w-]+)">([^<]*)<', self.html)
        }
        self.index = self.chunks["index"]
        self.names = [node["name"] for node in self.index["nodes"]]

    def page(self, name):
        number, at = divmod(self.names.index(name), self.index["pagesPerChunk"])
        return self.chunks[f"pages-{number}"][at]

    def columns(self, name):
        return {column["name"]: column for column in self.page(name)["columns"]}


def describe(project, texts):
    """The rendered form of each text, as the description of a column."""
    columns = [{"name": f"c{at}", "description": text} for at, text in enumerate(texts)]
    project.write("models/a.sql", "select 1 as c0")
    project.write(
        "models/a.yml",
        json.dumps({"models": [{"name": "a", "columns": columns}]}, ensure_ascii=False),
    )
    site = Site(project, "--empty-catalog")
    return site, [column.get("description", "") for column in site.page("a")["columns"]]


def test_static_is_the_same_single_file(project):
    project.write("models/a.sql", "select 1 as id")
    site = Site(project, "--static")
    assert project.read("target/static_index.html") == site.html
    assert re.findall(r'<\w+ [^>]*\b(?:src|href)="(?!data:)', site.html) == []


def test_columns_come_from_lineage_and_yaml_when_there_is_no_catalog(project):
    project.write("seeds/people.csv", "id,mail\n1,a@example.com\n")
    project.write("models/a.sql", "select *, 1::bigint as one from {{ ref('people') }}")
    project.write(
        "models/a.yml", "models: [{name: a, columns: [{name: id, data_type: int}, {name: gone}]}]"
    )
    site = Site(project, "--no-compile --empty-catalog")
    assert not project.database.exists()
    assert site.page("a")["columnsFrom"] == "lineage"
    assert list(site.columns("a")) == ["id", "mail", "one", "gone"]
    assert site.columns("a")["id"]["type"] == "int"
    project.run("build")
    built = Site(project).columns("a")
    assert (built["one"]["type"], built["gone"]["absent"]) == ("BIGINT", True)


def test_a_description_passes_through_copies_and_renames_only(project):
    project.write("seeds/people.csv", "id,age,mail\n1,2,x\n")
    project.write(
        "seeds/people.yml",
        "seeds: [{name: people, columns: "
        "[{name: id, description: Who}, {name: age, description: Years}]}]",
    )
    project.write(
        "models/a.sql", "select id as person, age, age + 1 as next from {{ ref('people') }}"
    )
    project.write(
        "models/b.sql",
        "select person, age as mixed, next from {{ ref('a') }} "
        "union all select person, person, next from {{ ref('a') }}",
    )
    site = Site(project, "--empty-catalog")
    columns = site.columns("b")
    assert columns["person"]["description"] == "<p>Who</p>\n"
    assert columns["person"]["inherited"] == [site.names.index("people"), "id"]
    assert "description" not in columns["mixed"] | columns["next"]


def test_only_a_build_gives_a_status_and_never_its_message(project):
    project.write(
        "models/a.sql", "{{ config(materialized='table') }} select reverse('terces')::int"
    )
    project.run("build", expect=1)
    for _ in range(2):
        site = Site(project)
        assert site.page("a")["run"]["status"] == "error"
        assert "'secret'" in project.read("target/run_results.json")
        assert "'secret'" not in json.dumps(site.chunks)
    project.run("compile")
    assert "run" not in Site(project).page("a")
    project.write("target/run_results.json", "{")
    assert "run_results.json, which cannot be read" in Site(project).output


def test_findings_are_those_of_check(project):
    project.write("models/a.sql", "select 1 as id")
    expected = project.run("check --format github", expect=1).stdout.count("::error ")
    site = Site(project)
    findings = site.chunks["health"][0]["findings"]
    assert sum(each["severity"] == "error" for each in findings) == expected > 0
    assert "undocumented_models" in [each["rule"] for each in site.page("a")["findings"]]
    project.write("headrace.yml", "check: {rules: {no_such_rule: error}}")
    site = Site(project)
    assert "no_such_rule" in site.output and "no_such_rule" in site.chunks["health"][0]["problem"]


def test_no_secret_is_in_the_site(project):
    secret = "hunter<two>*a*"
    project.write("models/a.sql", f"select '{secret}' as word")
    project.write("models/a.yml", f"models: [{{name: a, description: 'It is {secret}'}}]")
    site = Site(project, env={"DBT_ENV_SECRET_WORD": secret})
    assert "hunter" not in json.dumps(site.chunks)
    assert site.page("a")["code"] == "select '*****' as word"


def test_skipping_the_parser_never_changes_a_description(project):
    rng = random.Random(7)
    pieces = [*"abé1 ,.;:'()/%$?!=+-_", "word", " ", " ", "__", "*", "&", '"', "\n", "1. ", "--"]
    texts = ["a" + "".join(rng.choices(pieces, k=rng.randint(0, 8))) for _ in range(1500)]
    parser = MarkdownIt("js-default")
    assert describe(project, texts)[1] == [parser.render(text.strip()) for text in texts]


def test_markup_stays_text_and_links_lead_to_safe_places(project):
    away = ' target="_blank" rel="noopener noreferrer"'
    cases = {
        "array<string> of orders.id": "array&lt;string&gt; of orders.id",
        "one<br>two": "one<br>\ntwo",
        "[a](javascript:go())": "[a](javascript:go())",
        "[a](data:image/png;base64,AA)": "<a>a</a>",
        "[a](//example.com)": "<a>a</a>",
        "[a](#!/model/model.shop.a)": '<a href="#!/model/model.shop.a">a</a>',
        "See https://example.com": f'See <a href="https://example.com"{away}>https://example.com</a>',
        '![a"b](https://example.com/a.png)': f'<a href="https://example.com/a.png"{away}>a&quot;b</a>',
    }
    assert describe(project, cases)[1] == [f"<p>{html}</p>\n" for html in cases.values()]


def test_only_files_of_the_asset_folders_are_taken_in(project):
    project.append("dbt_project.yml", "asset-paths: [assets, .]\n")
    project.write("assets/a plan.png", b"picture")
    project.write("assets/unused.png", b"unused")
    (project.root / "assets/link.png").symlink_to("../profiles.yml")
    paths = [
        "assets/a%20plan.png",
        "assets/link.png",
        "assets/../profiles.yml",
        "profiles.yml",
        "%00",
    ]
    site, rendered = describe(project, [f"![x]({path})" for path in paths])
    assert rendered == ['<p><img data-asset="0" alt="x"></p>\n', *["<p><a>x</a></p>\n"] * 4]
    assets = [data for name, data in site.chunks.items() if name.startswith("asset")]
    assert assets == [f"data:image/png;base64,{base64.b64encode(b'picture').decode()}"]


@contextmanager
def serving(project):
    command = [*COMMAND, "docs", "serve", "--port", "0"]
    with subprocess.Popen(
        command, cwd=project.root, env=project.env, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield int(re.search(r"http://127\.0\.0\.1:(\d+)/", server.stdout.readline())[1])
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0


def get(port, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=10)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_serve_gives_the_site_and_nothing_else(project):
    project.write("models/a.sql", "select 1 as id")
    site = Site(project)
    with serving(project) as port:
        assert get(port, "/") == get(port, "/index.html?x", Host="localhost") == (200, site.html)
        for path in ("/manifest.json", "/compiled/", "/../profiles.yml", "/%2e%2e/profiles.yml"):
            assert get(port, path)[0] == 404
        assert get(port, "/", Host="docs.example.com")[0] == 403
        assert "--port" in project.run(f"docs serve --port {port}", expect=2).output


@pytest.mark.parametrize(
    "page, said", [(None, "does not exist"), ("<html>", "not written by Headrace")]
)
def test_serve_asks_for_a_site(project, page, said):
    if page:
        project.write("target/index.html", page)
    assert said in project.run("docs serve", expect=2).output
