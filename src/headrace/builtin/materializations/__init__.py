"""How each kind of relation is written."""
