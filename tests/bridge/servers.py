"""Start a warehouse, or its emulator, on loopback. `install.sh` puts them in `home`.

Run this file with a home and a name to keep one running; it prints the port.
"""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

LOOPBACK = "127.0.0.1"
# The connectors would otherwise look for a cloud's metadata service, and dbt would report its use.
OFFLINE = {
    "NO_GCE_CHECK": "true",
    "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "DO_NOT_TRACK": "1",
    "SPARK_LOCAL_IP": LOOPBACK,
}
# Both emulators run on DuckDB, which is kept from downloading extensions.
NO_DOWNLOADS = """
import duckdb
connect = duckdb.connect
def offline(*args, config=None, **kwargs):
    config = {**(config or {}), "autoinstall_known_extensions": False}
    return connect(*args, config=config, **kwargs)
duckdb.connect = offline
"""
# bqemulator would download the spatial extension, which only GEOGRAPHY needs.
BQEMULATOR = f"""{NO_DOWNLOADS}
from bqemulator.storage.engine import DuckDBEngine
assert DuckDBEngine._load_spatial
DuckDBEngine._load_spatial = lambda self: None
from bqemulator.cli import main
main()
"""
# fakesnow cannot run two statements that Snowflake can, and that incremental models need. A
# temporary relation with a full name becomes a lasting one, and dbt's MERGE goes to DuckDB's own.
FAKESNOW = rf"""{NO_DOWNLOADS}
import re, sys, sqlglot
from fakesnow.cursor import FakeSnowflakeCursor
execute = FakeSnowflakeCursor.execute
def respelled(self, sql, *args, **kwargs):
    sql = re.sub(r"(?i)(create\s+or\s+replace)\s+temporary(?=\s+\w+\s+\S+\.)", r"\1", sql)
    if re.search(r"(?i)\bmerge into\b", sql):
        merge = self._transform(sqlglot.parse_one(sql, "snowflake"), None)
        self._duck_conn.execute("create or replace temp macro to_timestamp_ntz(t) as t::timestamp")
        self._duck_conn.execute(merge.sql("duckdb"))
        sql = "select 1"
    return execute(self, sql, *args, **kwargs)
FakeSnowflakeCursor.execute = respelled
from fakesnow.cli import main
sys.exit(main())
"""


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def trino(home, work, port):
    installed = home / "trino/opt/trino-server"
    (work / "etc/catalog").mkdir(parents=True)
    (work / "plugin").mkdir()
    (work / "plugin/iceberg").symlink_to(installed / "plugin/iceberg")
    (work / "etc/config.properties").write_text(
        f"coordinator=true\nnode-scheduler.include-coordinator=true\nnode.environment=test\n"
        f"http-server.http.port={port}\ndiscovery.uri=http://{LOOPBACK}:{port}\n"
        f"node.bind-ip={LOOPBACK}\nnode.internal-address={LOOPBACK}\nplugin.dir={work}/plugin\n"
    )
    (work / "etc/catalog/iceberg.properties").write_text(
        "connector.name=iceberg\niceberg.catalog.type=TESTING_FILE_METASTORE\n"
        f"hive.metastore.catalog.dir=file://{work}/tables\n"
    )
    options = "-Xmx2G -XX:+UseG1GC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256M"
    options += " -Djdk.attach.allowAttachSelf=true"
    command = [home / "trino/bin/java", *options.split(), "-Dconfig=etc/config.properties"]
    return [*command, "-cp", f"{installed}/lib/*", "io.trino.server.TrinoServer"], "SERVER STARTED"


def spark(home, work, port):
    settings = {
        "ui.enabled": "false",
        "driver.bindAddress": LOOPBACK,
        "driver.host": LOOPBACK,
        "sql.shuffle.partitions": 1,
        "sql.session.timeZone": "UTC",
        "connect.grpc.binding.address": LOOPBACK,
        "connect.grpc.binding.port": port,
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    command = [home / "plugins/bin/spark-submit", "--master", "local[2]"]
    for key, value in settings.items():
        command += ["--conf", f"spark.{key}={value}"]
    server = "org.apache.spark.sql.connect.service.SparkConnectServer"
    return [*command, "--class", server], "Spark Connect server started"


def bigquery(home, work, port):
    ports = ["--rest-port", port, "--grpc-port", free_port()]
    return [home / "bigquery/bin/python", "-c", BQEMULATOR, "start", *ports], None


def snowflake(home, work, port):
    return [
        home / "snowflake/bin/python",
        "-c",
        FAKESNOW,
        "-s",
        "-p",
        port,
        "--host",
        LOOPBACK,
    ], None


SERVERS = {each.__name__: each for each in (trino, spark, bigquery, snowflake)}


def is_up(port, log, sign):
    if sign:
        return sign in log.read_text(errors="replace")
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@contextmanager
def running(home, name):
    """Yield the port of a new, empty server."""
    home, port = Path(home).resolve(), free_port()
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        command, sign = SERVERS[name](home, work, port)
        path = os.pathsep.join([str(home / "plugins/bin"), os.environ["PATH"]])
        env = os.environ | OFFLINE | {"HOME": folder, "PATH": path, "TZ": "UTC"}
        log = work / "log"
        with log.open("w") as output:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=work,
                env=env | {"BQEMU_ENABLE_FORMAT_EXTENSIONS": "false"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            deadline = time.monotonic() + 180
            while not is_up(port, log, sign):
                alive = process.poll() is None and time.monotonic() < deadline
                assert alive, f"{name} did not start:\n{log.read_text(errors='replace')[-3000:]}"
                time.sleep(0.2)
            yield port
        finally:
            process.kill()
            process.wait()


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with running(*sys.argv[1:]) as number:
        print(number, flush=True)
        signal.pause()
