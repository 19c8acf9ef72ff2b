from headrace.cli.main import entry

entry()
