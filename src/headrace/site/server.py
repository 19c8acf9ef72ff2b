"""Serve one file. No path from a request ever reaches the disk."""

import ipaddress
import socket
import socketserver
import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


class SiteServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = sys.platform != "win32"
    daemon_threads = True

    def __init__(self, host: str, port: int, page: str) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.page = page
        super().__init__((host, port), _Handler)
        self.is_private = is_loopback(str(self.server_address[0]))

    @property
    def url(self) -> str:
        host, port = str(self.server_address[0]), self.server_address[1]
        return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser that hangs up early is nothing to report."""


class _Handler(BaseHTTPRequestHandler):
    server: SiteServer
    timeout = 30

    def do_GET(self) -> None:
        # A foreign name that resolves to this machine would let another site read the docs.
        if self.server.is_private and not self._is_addressed_locally():
            return self.send_error(HTTPStatus.FORBIDDEN, "Open the docs at localhost")
        if self.path.partition("?")[0] not in ("/", "/index.html"):
            return self.send_error(HTTPStatus.NOT_FOUND)
        try:
            # Read each time, so that a reload shows what `docs generate` last wrote.
            with open(self.server.page, "rb") as file:
                body = file.read()
        except OSError:
            return self.send_error(HTTPStatus.NOT_FOUND, "Run headrace docs generate")
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-cache")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
        return None

    do_HEAD = do_GET

    def _is_addressed_locally(self) -> bool:
        with suppress(ValueError):
            return is_loopback(urlsplit(f"//{self.headers.get('Host', '')}").hostname or "")
        return False

    def log_message(self, format: str, *args: Any) -> None:
        pass
