"""A throw-away Postgres server on loopback."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def programs():
    """The folder that holds initdb. `make test` installs one if there is none."""
    script = CHECKOUT / "tests/warehouses/postgres.sh"
    return Path(subprocess.check_output(["sh", script, "find"], text=True).strip())


@contextmanager
def server():
    """Yield the port of a new server, whose superuser `postgres` needs no password."""
    folder, binaries = Path(tempfile.mkdtemp(prefix="headrace-postgres-")), programs()
    options = {"check": True, "cwd": folder, "stdout": subprocess.DEVNULL}
    if os.geteuid() == 0:  # Postgres refuses to run as root.
        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    data = folder / "data"
    control = [binaries / "pg_ctl", "-D", data, "-w", "-l", folder / "log"]
    settings = f"-p {port} -h 127.0.0.1 -k {folder} -c fsync=off -c jit=off -c timezone=UTC"
    creation = ["-D", data, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "-N"]
    try:
        subprocess.run([binaries / "initdb", *creation], **options)
        subprocess.run([*control, "-o", settings, "start"], **options)
        yield port
    finally:
        subprocess.run([*control, "-m", "immediate", "stop"], **options | {"check": False})
        shutil.rmtree(folder)
