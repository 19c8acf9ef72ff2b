"""Headrace: an engine that runs dbt projects."""

__version__ = "0.1.0"

# The dbt release whose behaviour and artifact formats Headrace follows.
DBT_VERSION = "1.11.17"
