"""Who is affected by a column, and how much a change to the project matters to them."""
