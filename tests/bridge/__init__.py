"""Tests of the warehouses that run through a plugin."""
