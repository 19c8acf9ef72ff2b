"""Each file to its facts (cached), then the facts to a manifest."""
