"""`warehouse` is a project on each warehouse in turn; `postgres` is one on Postgres."""

import itertools
import json

import psycopg
import pytest

from harness.postgres import server
from harness.project import Project

_numbers = itertools.count()


class PostgresProject(Project):
    output: dict

    def configure(self, **fields):
        self.output |= fields
        profile = {"shop": {"target": "dev", "outputs": {"dev": self.output}}}
        self.write("profiles.yml", json.dumps(profile))

    def session(self):
        given = {key: self.output[key] for key in ("host", "port", "dbname")}
        return psycopg.connect(**given, user="postgres", autocommit=True)

    def query(self, sql, database=None):
        with self.session() as session:
            session.execute("set search_path = main")
            cursor = session.execute(sql)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []


@pytest.fixture(scope="session")
def postgres_port():
    with server() as port:
        yield port


@pytest.fixture
def postgres(tmp_path, postgres_port):
    project = PostgresProject.create(tmp_path)
    project.output = {"host": "127.0.0.1", "port": postgres_port, "dbname": "postgres"}
    name = f"shop_{next(_numbers)}"
    with project.session() as session:
        session.execute(f"create database {name}")
    project.configure(type="postgres", dbname=name, user="postgres", schema="main", threads=2)
    project.query("create schema main")
    return project


@pytest.fixture(params=["project", "postgres"], ids=["duckdb", "postgres"])
def warehouse(request):
    return request.getfixturevalue(request.param)
