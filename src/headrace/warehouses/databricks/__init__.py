"""Databricks, as a dialect with no connection."""
