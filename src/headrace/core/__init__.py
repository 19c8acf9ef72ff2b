"""Nodes, the graph, diagnostics and the invocation: what every other package shares."""
