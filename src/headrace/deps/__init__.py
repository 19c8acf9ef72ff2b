"""Packages: what a project asks for, which versions meet that, and installing them."""
