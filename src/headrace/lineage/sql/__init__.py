"""Follow columns through one node's SQL.

sqlglot parses. Names are resolved here in one pass, because a parent's columns are often only
partly known, and because the columns that choose rows matter as much as those that give values.
"""
