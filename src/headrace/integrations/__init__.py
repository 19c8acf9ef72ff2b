"""Plug-ins that other tools load."""
