"""The rules that come with Headrace, a module for each category."""
