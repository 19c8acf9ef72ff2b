"""Trino, as a dialect with no connection."""
