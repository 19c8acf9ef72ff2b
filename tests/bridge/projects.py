"""A project on each warehouse that runs through a plugin. Its tables live in the schema `main`."""

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

from bridge.servers import LOOPBACK, OFFLINE
from harness.project import Project


class Bridged(Project):
    name: str
    output: dict

    def attach(self, port):
        """Point the project at an empty part of the server."""
        os.environ.update(OFFLINE)
        self.env |= OFFLINE
        self.port = port
        self.output = {"type": self.name, "schema": "main", "threads": 2} | self.fields()
        self.configure()
        self.clear()
        return self

    def configure(self, **fields):
        self.output |= fields
        outputs = {"dev": self.output, "ci": self.output | {"schema": "ci"}}
        self.write("profiles.yml", json.dumps({"shop": {"target": "dev", "outputs": outputs}}))

    def recorded(self, engine, arguments):
        """Run Headrace, or the stock dbt that the plugin brought, and give the statements sent."""
        report = self.root / "recorded.json"
        script = Path(__file__).with_name("recorded.py")
        command = [sys.executable, "-P", script, self.name, engine, report, *arguments.split()]
        done = subprocess.run(
            command, cwd=self.root, env=self.env, capture_output=True, text=True, timeout=900
        )
        assert done.returncode == 0, done.stdout[-4000:] + done.stderr
        return json.loads(report.read_text())["statements"]


class Trino(Bridged):
    name = "trino"

    def fields(self):
        return {"method": "none", "user": "test", "host": LOOPBACK, "port": self.port} | {
            "database": "iceberg"
        }

    def query(self, sql, database=None):
        import trino

        with trino.dbapi.connect(LOOPBACK, self.port, "test", catalog="iceberg") as session:
            return list(map(tuple, session.cursor().execute(sql).fetchall()))

    def clear(self, keep=None):
        for (schema,) in self.query("show schemas"):
            if schema not in ("information_schema", keep):
                self.query(f"drop schema {schema} cascade")
        self.query("create schema main")


class Spark(Bridged):
    name = "spark"

    def fields(self):
        self.env["SPARK_REMOTE"] = f"sc://{LOOPBACK}:{self.port}"
        self.env["PYTHONWARNINGS"] = "ignore"  # The plugin asks for Hive with every statement.
        return {"method": "session", "host": LOOPBACK}

    def query(self, sql, database=None):
        from pyspark.sql.connect.session import SparkSession

        session = SparkSession.builder.remote(self.env["SPARK_REMOTE"]).getOrCreate()
        session.catalog.clearCache()
        for table in set(re.findall(r"(?:from|join) (\w+\.\w+)", sql)):
            session.catalog.refreshTable(table)
        return list(map(tuple, session.sql(re.sub(r"\bvarchar\b", "string", sql)).collect()))

    def clear(self, keep=None):
        for (schema,) in self.query("show schemas"):
            if schema not in ("default", keep):
                self.query(f"drop schema {schema} cascade")
        self.query("create schema main")


class BigQuery(Bridged):
    name = "bigquery"

    def fields(self):
        # With a token and a project, the plugin does not search for Google's default credentials.
        return {
            "method": "oauth-secrets",
            "token": "not-a-token",
            "project": "shop-tests",
            "api_endpoint": f"http://{LOOPBACK}:{self.port}",
            "job_retries": 0,
        }

    def client(self):
        from google.auth.credentials import AnonymousCredentials
        from google.cloud import bigquery

        options = {"api_endpoint": self.output["api_endpoint"]}
        return bigquery.Client("shop-tests", AnonymousCredentials(), client_options=options)

    def query(self, sql, database=None):
        job = self.client().query(re.sub(r"\bvarchar\b", "string", sql), job_retry=None)
        return [tuple(map(_naive, row)) for row in job.result(timeout=60)]

    def clear(self, keep=None):
        client = self.client()
        for dataset in client.list_datasets():
            if dataset.dataset_id != keep:
                client.delete_dataset(dataset.reference, delete_contents=True)
        client.create_dataset("main")


class Snowflake(Bridged):
    name = "snowflake"

    def fields(self):
        return self.login() | {"database": f"shop_{uuid.uuid4().hex[:8]}"}

    def write(self, path, content):
        return super().write(path, _at_home(content) if isinstance(content, str) else content)

    def login(self):
        return {
            "account": "test",
            "user": "test",
            "password": "not-a-password",
            "host": LOOPBACK,
            "port": self.port,
            "protocol": "http",
            "platform_detection_timeout_seconds": 0.0,
        }

    def query(self, sql, database=None):
        import snowflake.connector

        names = {"database": self.output["database"], "schema": "home"}
        quiet = {"CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False, "CLIENT_TELEMETRY_ENABLED": False}
        with snowflake.connector.connect(
            **self.login(), **names, session_parameters=quiet, network_timeout=20
        ) as session:
            return session.cursor().execute(_at_home(sql)).fetchall()

    def clear(self, keep=None):
        # The emulator creates the database and schema that a login names.
        for _, schema, *_ in self.query(f"show schemas in database {self.output['database']}"):
            if schema.lower() not in ("information_schema", keep):
                self.query(f"drop schema {schema} cascade")
        self.query("select 1")


def _at_home(text):
    """fakesnow cannot list a schema named `main`, so `home` stands in for it."""
    return re.sub(r"(?<!statement\(')\bmain(?![a-z])", "home", text)


def _naive(value):
    return value.replace(tzinfo=None) if getattr(value, "tzinfo", None) else value


PROJECTS = {each.name: each for each in (Trino, Spark, BigQuery, Snowflake)}
