"""The suite that DuckDB and Postgres pass, through a plugin."""

from warehouses.test_behaviour import *  # noqa: F403
