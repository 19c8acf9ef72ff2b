"""Templates: scanning, compiling once per shape, and the names that every template has."""
