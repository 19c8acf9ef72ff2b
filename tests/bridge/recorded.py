"""Run an engine, and record what it gives its warehouse's driver.

    python recorded.py WAREHOUSE {headrace,dbt} REPORT.json ARGUMENT...

The report has each statement, and the processor seconds spent in all and in the driver.
"""

import atexit
import json
import os
import sys
import time
from importlib import import_module
from pathlib import Path

ENGINES = {"headrace": ("headrace.cli.main", "entry"), "dbt": ("dbt.cli.main", "cli")}
# The first method of each takes the statement.
DRIVERS = {
    "trino": ("trino.dbapi", "Cursor", "execute", "fetchall"),
    "snowflake": ("snowflake.connector.cursor", "SnowflakeCursor", "execute"),
    "bigquery": ("google.cloud.bigquery", "Client", "query"),
    "spark": ("pyspark.sql.connect.session", "SparkSession", "sql"),
}


def main(warehouse, engine, report, *arguments):
    module, name, *methods = DRIVERS[warehouse]
    driver, statements, spent = getattr(import_module(module), name), [], []

    def watch(method):
        inner = getattr(driver, method)

        def watched(self, *args, **kwargs):
            if method == methods[0]:
                statements.append(args[0] if args else kwargs["query"])
            start = time.thread_time()
            try:
                return inner(self, *args, **kwargs)
            finally:
                spent.append(time.thread_time() - start)

        setattr(driver, method, watched)

    def write():
        found = {"statements": statements, "seconds": time.process_time(), "driver": sum(spent)}
        Path(report).write_text(json.dumps(found))

    for method in methods:
        watch(method)
    atexit.register(write)
    os._exit = sys.exit  # Headrace leaves by the short way, which would skip the report.
    sys.argv = [engine, *arguments]
    module, function = ENGINES[engine]
    getattr(import_module(module), function)()


if __name__ == "__main__":
    main(*sys.argv[1:])
