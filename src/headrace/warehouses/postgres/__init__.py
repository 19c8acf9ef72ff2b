"""Postgres, as a dialect with no connection."""
