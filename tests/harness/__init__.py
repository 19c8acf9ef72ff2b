"""What the tests share: a project on disk, and the player of `.case` files."""
