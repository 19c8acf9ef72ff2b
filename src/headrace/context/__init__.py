"""Macros, dispatch and the objects that a node's template can reach."""
