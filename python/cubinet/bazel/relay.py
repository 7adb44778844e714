"""Joins Bazel to rclone's private socket. Bazel stores with PUT, and rclone with POST."""

from __future__ import annotations

import http.client
import re
import secrets
import shutil
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cubinet.bazel.address import Address

_CHUNK = 1 << 20


@contextmanager
def serve(upstream: Path) -> Iterator[Address]:
    """Listens on loopback, for callers that know the address's one-time authorization."""
    with _Server(upstream) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield Address("http", "127.0.0.1", server.server_address[1], "", server.authorization)
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, upstream: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = upstream
        self.authorization = f"Bearer {secrets.token_hex()}"

    def handle_error(self, *_: object) -> None:
        """The connection closes, and Bazel reports that."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: _Server

    def do_GET(self) -> None:
        self._forward("GET")

    def do_PUT(self) -> None:
        self._forward("POST")

    def log_message(self, *_: object) -> None:
        pass

    def _forward(self, method: str) -> None:
        given = self.headers.get("Authorization", "")
        if not secrets.compare_digest(given.encode(), self.server.authorization.encode()):
            return self.send_error(401)
        if not re.fullmatch(r"/(ac|cas)/[0-9a-f]+", self.path):
            return self.send_error(400)
        size = int(self.headers.get("Content-Length", 0))
        with closing(http.client.HTTPConnection("rclone")) as rclone:
            rclone.sock = socket.socket(socket.AF_UNIX)
            rclone.sock.connect(str(self.server.upstream))
            rclone.request(method, self.path, self._body(size), {"Content-Length": str(size)})
            response = rclone.getresponse()
            self.send_response(response.status)
            self.send_header("Content-Length", str(response.length))
            self.end_headers()
            shutil.copyfileobj(response, self.wfile, _CHUNK)
            self.close_connection |= bool(response.length)

    def _body(self, size: int) -> Iterator[bytes]:
        while size:
            if not (chunk := self.rfile.read(min(size, _CHUNK))):
                raise ConnectionResetError
            size -= len(chunk)
            yield chunk
