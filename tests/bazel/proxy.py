"""A TCP proxy that makes the server behind it slow, silent or gone."""

import socket
import threading
import time
from contextlib import suppress


class Proxy:
    def __init__(self, upstream):
        self.upstream = upstream
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self.listener.getsockname()[1]
        self.heal()
        threading.Thread(target=self._accept, daemon=True).start()

    def heal(self):
        self.state = "up"
        """Or `silent`, which swallows all bytes, or `gone`, which drops every connection."""
        self.delay = 0
        self.busy_at = -1
        """After so many HTTP reads, one gets status 503."""
        self.on_request = lambda data: None

    def fail_soon(self, state):
        """Lets the launcher's check and Bazel's first requests through."""
        sizes = []

        def count(data):
            sizes.append(len(data))
            if sum(sizes) > 2500:
                self.state = state

        self.on_request = count

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.create_connection(("127.0.0.1", self.upstream)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=self._pump, args=[server, client, False], daemon=True)
            answers.start()
            self._pump(client, server, True)
            answers.join()

    def _is_busy(self):
        self.busy_at -= 1
        return self.busy_at == -1

    def _pump(self, source, sink, is_request):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                if is_request:
                    self.on_request(data)
                    time.sleep(self.delay)
                    if data.startswith((b"GET ", b"HEAD ")) and self._is_busy():
                        source.sendall(b"HTTP/1.1 503 Slow Down\r\nContent-Length: 0\r\n\r\n")
                        continue
                if self.state == "gone":
                    break
                if self.state == "up":
                    sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
