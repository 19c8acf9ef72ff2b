"""Limits on input, all far above real use. docs/guarantees.md lists them."""

FILE_BYTES = 32 * 1024 * 1024
YAML_DEPTH = 100
YAML_EXPANDED_VALUES = 2_000_000
MACRO_DEPTH = 150
TEMPLATE_RANGE = 1_000_000
