"""Spark, as a dialect with no connection."""
