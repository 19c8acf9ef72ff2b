"""The scheduler, and what running means for each kind of node."""
