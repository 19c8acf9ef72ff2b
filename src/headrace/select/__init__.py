"""Selectors, and the comparison with saved state."""
