"""The semantic layer, functions, and what dbt 1.10 to v2 added."""

SEMANTICS = """
semantic_models:
  - name: orders
    model: ref('orders')
    entities: [{name: order, type: primary, expr: id}]
    measures: [{name: amount, agg: sum, create_metric: true}, {name: rows, agg: count, expr: 1}]
metrics:
  - {name: count, type: simple, type_params: {measure: rows}, filter: "{{ Dimension('a__b') }} > 1"}
  - {name: mean, type: ratio, type_params: {numerator: amount, denominator: count}}
saved_queries:
  - {name: daily, query_params: {metrics: [mean]}}
exposures:
  - {name: board, type: dashboard, owner: {name: Finance}, depends_on: ["metric('count')"]}
"""


def test_the_semantic_layer_joins_the_graph(project):
    project.write("models/orders.sql", "select 1 as id, 2 as amount")
    project.write("models/semantics.yml", SEMANTICS)
    assert project.run("ls -s +saved_query:daily").lines == [
        "metric:shop.amount",
        "metric:shop.count",
        "metric:shop.mean",
        "shop.orders",
        "saved_query:shop.daily",
        "semantic_model:shop.orders",
    ]
    assert project.run("ls -s metric:count+ --resource-type exposure").lines == [
        "exposure:shop.board"
    ]
    mean = project.manifest()["metrics"]["metric.shop.mean"]["type_params"]
    assert [measure["name"] for measure in mean["input_measures"]] == ["amount", "rows"]
    (project.root / "target").rename(project.root / "state")
    project.replace("models/semantics.yml", "> 1", "> 2")
    assert project.run("ls -s state:modified --state state").lines == ["metric:shop.count"]
    project.replace("models/semantics.yml", "measure: rows", "measure: rowz")
    assert "Did you mean 'rows'?" in project.run("parse", expect=2).output


def test_semantics_inside_a_model(project):
    project.write("models/orders.sql", "select 1 as id, date '2020-01-01' as placed")
    project.write(
        "models/orders.yml",
        """
        models:
          - name: orders
            semantic_model: true
            agg_time_dimension: placed
            columns:
              - {name: id, entity: {type: primary, name: order}}
              - {name: placed, granularity: day, dimension: time}
            metrics: [{name: order_count, agg: count, expr: 1}]
        """,
    )
    assert project.run("ls -s +metric:order_count --output name").lines == [
        "order_count",
        "orders",
        "orders",
    ]
    model = project.manifest()["semantic_models"]["semantic_model.shop.orders"]
    assert (model["entities"][0]["name"], model["entities"][0]["expr"]) == ("order", "id")
    assert model["dimensions"][0]["type_params"]["time_granularity"] == "day"


def test_functions_are_built_before_their_callers(project):
    project.write("functions/scaled.sql", "n * factor")
    project.write(
        "functions/scaled.yml",
        """
        functions:
          - name: scaled
            arguments: [{name: n, data_type: int}, {name: factor, data_type: int, default_value: 3}]
            returns: {data_type: integer}
        """,
    )
    project.write(
        "models/up_to.sql",
        "{{ config(materialized='table_function', parameters='n') }} from range(n)",
    )
    project.write(
        "models/used.sql", "select {{ function('scaled') }}(count(*)) from {{ ref('up_to') }}(2)"
    )
    project.run("build -s +used")
    assert project.query("from used") == [(6,)]
    project.write("functions/scaled.py", "def main(n): return n")
    project.remove("functions/scaled.sql")
    assert "Only functions written in SQL" in project.run("build", expect=1).output


def test_dotenv_vars_file_and_template_suffixes(project):
    project.append("dbt_project.yml", "flags: {allow_jinja_file_extensions: true}\n")
    project.append("dbt_project.yml", "models: {+alias: \"{{ var('alias') }}\"}\n")
    project.write("vars.yml", "vars: {alias: renamed}")
    project.write(".env", "FIRST=file\nSECOND='from file'\n")
    project.write(
        "models/both.sql.j2", "select '{{ env_var('FIRST') }}', '{{ env_var('SECOND') }}'"
    )
    project.run("run -s both", env={"FIRST": "shell"})
    assert project.query("from renamed") == [("shell", "from file")]
    project.append("dbt_project.yml", "vars: {other: 1}\n")
    assert "vars.yml" in project.run("parse", expect=2).output


def test_on_error_continue_lets_children_run(project):
    project.write("models/flaky.sql", "{{ config(on_error='continue') }} select absent")
    project.write("models/child.sql", "-- {{ ref('flaky') }}\nselect 1 as id")
    project.run("run", expect=1)
    assert project.statuses() == {"model.shop.flaky": "error", "model.shop.child": "success"}


def test_the_latest_version_pointer_never_replaces_a_table(project):
    for version in (1, 2):
        project.write(f"models/fees_v{version}.sql", f"select {version} as edition")
    project.write(
        "models/fees.yml",
        "models: [{name: fees, config: {latest_version_pointer: {enabled: true}}, "
        "versions: [{v: 1}, {v: 2}]}]",
    )
    project.query("create table fees as select 9 as edition")
    project.run("run", expect=1)
    assert project.query("from fees") == [(9,)]
    project.query("drop table fees")
    project.run("run")
    assert project.query("from fees") == [(2,)]


def test_settings_without_effect_are_named(project):
    project.write("models/orders.sql", "{{ config(static_analysis='off') }} select 1")
    project.append("dbt_project.yml", "models: {shop: {mrts: {+materialized: table}}}\n")
    output = project.run("parse").output
    assert "'static_analysis'" in output
    assert "models.shop.mrts applies to nothing" in output


def test_a_selector_can_be_used_within_a_selection(project):
    project.write("models/first.sql", "select 1")
    project.write("models/second.sql", "select * from {{ ref('first') }}")
    project.write("selectors.yml", "selectors: [{name: start, definition: first}]")
    assert project.run("ls -s selector:start+ --exclude first").lines == ["shop.second"]


def test_exposures_are_selected_by_maturity_type_and_owner(project):
    project.write("models/read.sql", "select 1")
    project.write("models/unread.sql", "select 1")
    project.write(
        "models/exposures.yml",
        """
        exposures:
          - {name: board, type: ml, maturity: high, owner: {name: Pay Office},
             depends_on: ["ref('read')"]}
          - {name: other, type: notebook, owner: {name: Planning}}
        """,
    )
    for selector in ("maturity:high", "exposure_type:ml", "owner:pay_office"):
        assert project.run(f"ls -s +{selector}").lines == ["exposure:shop.board", "shop.read"]
    assert "select +exposure:*" in project.run("build -s exposure:*+").output
