"""Asks whether a server answers.

Bazel waits out its timeout anew for every action, so a silent cache would cost minutes.
"""

from __future__ import annotations

import http.client
import queue
import re
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from cubinet.bazel.address import Address

_PAUSE_SECONDS = 2
_SILENCES = 3
# The seconds before each request, for a server that says that it is busy.
_BACKOFF = (0, 0.1, 0.3, 0.6)
_CAPABILITIES = "/build.bazel.remote.execution.v2.Capabilities/GetCapabilities"


class _Busy(Exception):
    """An answer that a healthy server gives now and then."""


@dataclass(frozen=True)
class Check:
    address: Address
    seconds: int
    authorization: str | None = None
    """For our own gateway only. No other server is sent a secret, as none is verified here."""
    is_bucket: bool = False
    """A bucket gets no credentials but ours, so it will refuse Bazel whatever it refuses here."""

    @property
    def silence(self) -> str:
        return f"gave no answer in {self.seconds} s"

    def fault(self) -> str | None:
        """What is wrong with the server, if anything. One that asks for credentials is up."""
        faults: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        # A socket's timeout covers neither the name lookup nor an answer that trickles.
        threading.Thread(target=lambda: faults.put(self._ask()), daemon=True).start()
        try:
            return faults.get(timeout=self.seconds)
        except queue.Empty:
            return self.silence

    @contextmanager
    def watch(self, on_silence: Callable[[], None]) -> Iterator[None]:
        """Calls back if the server stays silent. Bazel copes with one that fails at once."""
        done = threading.Event()

        def loop() -> None:
            silences = 0
            while silences < _SILENCES and not done.wait(0 if silences else _PAUSE_SECONDS):
                silences = silences + 1 if self.fault() == self.silence else 0
            if not done.is_set():
                on_silence()

        threading.Thread(target=loop, daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def _ask(self) -> str | None:
        for pause in _BACKOFF:
            time.sleep(pause)
            try:
                return self._ask_once()
            except _Busy as busy:
                fault = str(busy)
        return fault

    def _ask_once(self) -> str | None:
        try:
            with self._connect() as connection:
                return self._grpc(connection) if self.address.is_grpc else self._http(connection)
        except TimeoutError:
            return self.silence
        except ssl.SSLError:
            # It may want a client certificate, which the user's bazelrc can name.
            return None
        except OSError as error:
            return f"cannot be reached ({error.strerror or 'connection closed'})"
        except http.client.HTTPException:
            return "does not speak HTTP"

    def _connect(self) -> socket.socket:
        address = self.address
        port = address.port or (80 if address.scheme == "http" else 443)
        connection = socket.create_connection((address.host, port), self.seconds)
        if not address.has_tls:
            return connection
        # Bazel verifies the certificate, against authorities that only it may know of.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        context.set_alpn_protocols(["h2" if address.is_grpc else "http/1.1"])
        return context.wrap_socket(connection, server_hostname=address.host)

    def _http(self, connection: socket.socket) -> str | None:
        client = http.client.HTTPConnection(self.address.host)
        client.sock = connection
        headers = {"Host": self.address.authority}
        if self.authorization:
            headers["Authorization"] = self.authorization
        path = "/" + f"{self.address.path}/ac/{'0' * 64}".lstrip("/")
        client.request("GET", path, headers=headers)
        with client.getresponse() as response:
            status, fault = response.status, f"answers with status {response.status}"
            if status >= 500 or status in (408, 429):
                raise _Busy(fault)
            if self.is_bucket and status != 200:
                region = response.getheader("x-amz-bucket-region", "")
                if status in (301, 307, 400) and re.fullmatch(r"[a-z0-9-]{1,63}", region):
                    return f"{fault}, as the bucket is in the region {region}"
                if status == 404 and b"NoSuchBucket" in response.read(4096):
                    return "is a bucket that does not exist"
                return None if status == 404 else fault
            return f"{fault}, a redirect that Bazel does not follow" if status // 100 == 3 else None

    def _grpc(self, connection: socket.socket) -> str | None:
        """Makes one call and waits for its first frame. The standard library has no HTTP/2."""
        fields = {
            ":method": "POST",
            ":scheme": "https" if self.address.has_tls else "http",
            ":path": _CAPABILITIES,
            ":authority": self.address.authority[-126:],
            "content-type": "application/grpc",
            "te": "trailers",
        }
        headers = "".join(f"\0{chr(len(n))}{n}{chr(len(v))}{v}" for n, v in fields.items())
        connection.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + _frame(kind=4, flags=0, stream=0, payload=b"")
            + _frame(kind=1, flags=4, stream=1, payload=headers.encode())
            + _frame(kind=0, flags=1, stream=1, payload=bytes(5))
        )
        with connection.makefile("rb") as answers:
            while len(head := answers.read(9)) == 9 and not head.startswith(b"HTTP/"):
                if head[3] == 1:
                    return None
                answers.read(int.from_bytes(head[:3], "big"))
        return "does not speak gRPC"


def _frame(kind: int, flags: int, stream: int, payload: bytes) -> bytes:
    size = len(payload).to_bytes(3, "big")
    return size + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload
