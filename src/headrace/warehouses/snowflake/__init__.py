"""Snowflake, as a dialect with no connection."""
