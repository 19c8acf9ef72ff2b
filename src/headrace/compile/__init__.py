"""A node to the SQL that the warehouse runs."""
