"""Redshift, as a dialect with no connection."""
