"""A static HTTP server on loopback that can misbehave on request."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from cubinet.core import manifest
from loader.wheels import sha256, write


class Mirror(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.headers = []
        self.faults = []
        """For the next requests: a status, "flip", "cut", or "stall" halfway until `resume`."""
        self.stalled, self.resume = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, data):
        return write(self.folder / manifest.MIRRORED / sha256(data), data).name

    def handle_error(self, request, client_address):
        """Clients are killed on purpose."""

    def stop(self):
        self.resume.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        server.headers.append(self.headers)
        fault = server.faults.pop(0) if server.faults else None
        path = server.folder / urlsplit(self.path).path.lstrip("/")
        if isinstance(fault, int) or not path.is_file():
            return self.send_error(fault or 404)
        data = path.read_bytes()
        half = len(data) // 2
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data[:half])
        if fault == "stall":
            server.stalled.set()
            server.resume.wait()
        if fault != "cut":
            self.wfile.write(bytes([data[half] ^ (fault == "flip")]) + data[half + 1 :])

    def log_message(self, *args):
        pass
