"""One module a command. Each has run(invocation), which returns an Outcome."""
