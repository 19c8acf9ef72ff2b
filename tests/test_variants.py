"""Files as people save them give the same result as a clean file, or a message with the cause."""

import codecs

import pytest

from harness.project import Project

SEED = 'id,name,amount\n1,"Vale, Zoë",2.5\n2,東京,\n'
ROWS = [(1, "Vale, Zoë", 2.5), (2, "東京", None)]
SAVED = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed_endings": lambda text: text.replace("\n", "\r\n", 1),
    "no_last_newline": lambda text: text.rstrip("\n"),
    "blank_lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "space_lines": lambda text: text + "  \n",
}
SEEDS = {name: save(SEED) for name, save in SAVED.items()} | {
    "semicolons": "id;name;amount\n1;Vale, Zoë;2.5\n2;東京;\n",
    "tabs": "id\tname\tamount\n1\tVale, Zoë\t2.5\n2\t東京\t\n",
    "sep_line": "sep=|\nid|name|amount\n1|Vale, Zoë|2.5\n2|東京|\n",
    "spare_separators": SEED.replace("\n", ",,\n"),
    "all_quoted": '"id","name","amount"\n"1","Vale, Zoë","2.5"\n"2","東京",""\n',
    "short_row": SEED.replace("東京,", "東京"),
}
REFUSED = {
    "latin": ("id,name\n1,Zoë\n".encode("cp1252"), "latin.csv:2", "UTF-8"),
    "late_latin": (b"id,name\n" + b"1,a\n" * 300_000 + b"2,\xe9\n", "csv:300002", "UTF-8"),
    "wide": (codecs.BOM_UTF16_LE + SEED.encode("utf-16-le"), "wide.csv:1", "UTF-8"),
    "title": (b"Prices\nid,amount\n1,2\n", "title.csv:1", "header"),
    "twice": (b"id,ID\n1,2\n", "twice.csv:1", "twice"),
    "long_row": (b"id,name\n1,Vale, Ann\n", "long_row.csv:2", "3 cells"),
    "open_quote": (b'id,name\n1,"Vale\n2,Ode\n', "open_quote.csv:2", "Cannot read the row"),
    "nothing": (b"", "nothing.csv", "empty"),
}


def test_seeds_load_alike(project):
    for name, text in SEEDS.items():
        project.write(f"seeds/{name}.csv", text.encode())
    output = project.run("seed").output
    assert {name: project.query(f"from {name}") for name in SEEDS} == dict.fromkeys(SEEDS, ROWS)
    assert "short_row.csv:3" in output


def test_unreadable_seeds_name_the_line_and_the_cause(project):
    for name, (content, _, _) in REFUSED.items():
        project.write(f"seeds/{name}.csv", content)
    output = project.run("seed", expect=1).output
    results = project.results()
    for name, (_, place, cause) in REFUSED.items():
        assert place in output
        assert cause in results[f"seed.shop.{name}"]["message"]


def test_other_spellings_stay_text_and_say_so(project):
    cells = ["31/01/2024", "2024.01.31", "31 Jan 2024", "1,234.50", "2,5", "$5", "12%"]
    header = ";".join(f"c{index}" for index in range(len(cells)))
    project.write("seeds/s.csv", f"{header};code;word\n{';'.join(cells)};007;May\n")
    output = project.run("seed").output
    assert project.query("from s") == [(*cells, "007", "May")]
    assert [cell for cell in cells if f"such as '{cell}'" not in output] == []
    assert output.count("loads as text") == len(cells)


@pytest.mark.parametrize("way", SAVED)
def test_a_whole_project_builds_alike(tmp_path, way):
    project = Project.create(tmp_path / "Zoë's 東京 [shop]")
    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\nvars:\n  since: 2024-01-31\n  rate: 1_000\n"
        "models:\n  shop:\n    my sales:\n      +materialized: table\n",
        "profiles.yml": project.read("profiles.yml"),
        "seeds/my data/people.csv": SEED,
        "models/my sales/sales.sql": "-- Sales\nselect id, '{{ var('since') }}' as since,\n"
        "{{ var('rate') }} as rate from {{ ref('people') }} -- all\n",
        "models/my sales/sales.yml": "models:\n  - name: sales\n    description: Продажи\n"
        "    columns:\n      - name: id\n        data_tests:\n          - unique\n",
    }
    for path, text in files.items():
        project.write(path, SAVED[way](text).encode())
    project.run("build")
    node = project.manifest()["nodes"]["model.shop.sales"]
    assert (node["description"], node["config"]["materialized"]) == ("Продажи", "table")
    assert sorted(project.statuses().values()) == ["pass", "success", "success"]
    assert project.query("from sales") == [(1, "2024-01-31", 1000), (2, "2024-01-31", 1000)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\tdescription: x", "not tabs"),
        ("    description: {{ doc('x') }}", "Put quotes"),
        ("    description:\xa0x", "no-break"),
        ("    meta: {since: 2024-13-01}", "month must be"),
        ("    description: 'open", "quoted scalar"),
        ("    description: \x93x", "control characters"),
    ],
)
def test_broken_yaml_names_the_line_and_the_cause(project, line, cause):
    project.write("models/s.yml", f"models:\n  - name: a\n{line}\n    tags: []\n".encode())
    output = project.run("parse", expect=2).output
    assert "models/s.yml:3" in output
    assert cause in output
