"""Places to take packages from: a hub on the loopback address, and git repositories on disk."""

import io
import json
import os
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# Git reads no one's settings, and can reach nothing but files.
GIT_ENV = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file",
    **{f"GIT_{role}_NAME": "Data team" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "data@example.com" for role in ("AUTHOR", "COMMITTER")},
}


def package_files(name, mark="", needs=None):
    files = {
        "dbt_project.yml": f"name: {name}\nversion: '1.0'\nconfig-version: 2\n",
        "macros/mark.sql": f"{{% macro mark() %}}{mark}{{% endmacro %}}",
    }
    return files | ({"packages.yml": json.dumps({"packages": needs})} if needs else {})


def archive(files, top="top/", links=()):
    """A .tar.gz. `links` come first in it, as (name, tar type, target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        if top:
            folder = tarfile.TarInfo(top)
            folder.type, folder.mode = tarfile.DIRTYPE, 0o755
            tar.addfile(folder)
        for name, kind, target in links:
            info = tarfile.TarInfo(top + name)
            info.type, info.linkname = kind, str(target)
            tar.addfile(info)
        for name, text in files.items():
            info = tarfile.TarInfo(name if name.startswith("/") else top + name)
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Hub:
    """Serves the hub's API. `faults` maps a path to what to answer first: a status, or bytes."""

    def __init__(self):
        self.files, self.faults, self.listings, self.requests = {}, {}, {}, []
        self.before_answer = lambda path: None
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                hub.requests.append(self.path)
                hub.before_answer(self.path)
                waiting = hub.faults.get(self.path)
                answer = waiting.pop(0) if waiting else hub.answer(self.path)
                status, body = (answer, b"") if isinstance(answer, int) else (200, answer)
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"DBT_PACKAGE_HUB_URL": self.url + "/", "no_proxy": "127.0.0.1"}
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path):
        name = path.removeprefix("/api/v1/").removesuffix(".json")
        if name == "index":
            return json.dumps(list(self.listings)).encode()
        if name in self.listings:
            return json.dumps(self.listings[name]).encode()
        return self.files.get(path, 404)

    def serve(self, path, content):
        self.files[path] = content
        return self.url + path

    def publish(self, package, *versions, needs=(), requires=()):
        namespace, name = package.split("/")
        empty = {"name": name, "namespace": namespace, "versions": {}}
        listing = self.listings.setdefault(package, empty)
        for version in versions:
            url = self.serve(f"/{package}/{version}.tgz", archive(package_files(name, version)))
            listing["latest"] = version
            listing["versions"][version] = {
                "id": f"{package}/{version}",
                "name": name,
                "version": version,
                "packages": list(needs),
                "require_dbt_version": requires,
                "downloads": {"tarball": url, "format": "tgz", "sha1": ""},
            }


class Repository:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)
        self.url = self.root.as_uri()
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments):
        command = ["git", "-C", self.root, *arguments]
        return subprocess.check_output(command, env=os.environ | GIT_ENV, text=True).strip()

    def commit(self, files=None, tag=None):
        for name, text in (files or {}).items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change the project")
        if tag:
            self.git("tag", "-a", "-m", tag, tag)
        return self.git("rev-parse", "HEAD")


def tree(folder):
    """Every file under a folder with its content, and every link with its target."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_symlink() or path.is_file()
    }
