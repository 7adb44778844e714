"""What the launcher makes of a server's answers, and which servers it will send a secret."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from bazel.runner import holds_secret
from bazel.servers import KEY_ID, SECRET
from cubinet.bazel import credentials, remote
from cubinet.core.errors import InputError

KEY = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
# It reaches the test's own server, and yet is no loopback address.
OTHER = "0.0.0.0"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.path, self.headers))
        statuses = self.server.statuses
        self.send_response(statuses.pop(0) if len(statuses) > 1 else statuses[0])
        self.send_header("x-amz-bucket-region", "eu-north-1")
        self.send_header("Content-Length", str(len(self.server.body)))
        self.end_headers()
        self.wfile.write(self.server.body * (self.command != "HEAD"))

    do_HEAD = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    """Answers with each of `statuses` in turn, and from then on with the last."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.statuses, server.body, server.seen = [404], b"", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def is_used(server, monkeypatch, tmp_path):
    def connect(address, endpoint="http://127.0.0.1:PORT", given=None, **environment):
        environment |= {"CUBINET_REMOTE_CACHE": address, "AWS_ENDPOINT_URL": endpoint}
        for name, value in {"NETRC": str(tmp_path / "netrc"), **environment}.items():
            monkeypatch.setenv(name, value.replace("PORT", str(server.server_port)))
        with remote.connect(given or {}) as connection:
            return connection is not None

    return connect


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (301, b"", "in the region eu-north-1"),
        (400, b"", "status 400"),
        (403, b"", "s3:ListBucket"),
        (404, b"<Error><Code>NoSuchBucket</Code></Error>", "does not exist"),
        (503, b"", "status 503"),
    ],
)
def test_a_bucket_that_serves_nothing_is_left_out(server, is_used, capsys, status, body, words):
    server.statuses, server.body = [status], body
    assert not is_used("s3://builds")
    assert words in capsys.readouterr().err


@pytest.mark.parametrize("status", [301, 403])
def test_the_same_with_a_key(server, is_used, status):
    server.statuses = [status]
    assert not is_used("s3://builds", **KEY)


@pytest.mark.parametrize(("status", "used"), [(302, False), (401, True), (403, True)])
def test_an_http_cache_may_want_credentials_that_a_bazelrc_has(server, is_used, status, used):
    server.statuses = [status]
    assert is_used("http://127.0.0.1:PORT") == used


@pytest.mark.parametrize(
    ("address", "key"), [("http://127.0.0.1:PORT", {}), ("s3://builds", {}), ("s3://builds", KEY)]
)
def test_a_server_that_is_busy_for_a_moment_is_kept(server, is_used, address, key):
    server.statuses = [503, 429, 404]
    assert is_used(address, **key)
    assert server.statuses == [404]


def test_nothing_is_signed_or_sent_that_googles_service_rejects(server, is_used, monkeypatch):
    for name, value in {"CUBINET_REMOTE_CACHE": "s3://builds", **KEY}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.server_port}")
    with remote.connect({}) as connection:
        gateway = connection.check.address
        server.statuses = [200]
        for method, body in (("PUT", b"blob"), ("GET", None)):
            headers = {"Authorization": gateway.authorization}
            requests.request(method, f"{gateway}/cas/ab", data=body, headers=headers)
    assert any(headers["Content-Length"] == "4" for _, headers in server.seen)
    for path, headers in server.seen:
        assert "accept-encoding" not in headers["Authorization"] and "x-id" not in path
        assert not any("checksum" in name.lower() or "trailer" in name.lower() for name in headers)


@pytest.mark.parametrize(
    ("address", "options"),
    [
        (f"http://{OTHER}:PORT", {"CUBINET_REMOTE_TOKEN": SECRET}),
        (f"grpc://{OTHER}:PORT", {"CUBINET_REMOTE_TOKEN": SECRET}),
        (f"http://ci:{SECRET}@{OTHER}:PORT", {"CUBINET_REMOTE_READ_ONLY": "1"}),
        ("", {"CUBINET_REMOTE_EXECUTOR": f"grpc://ci:{SECRET}@{OTHER}:PORT"}),
        ("s3://builds", {"endpoint": f"http://{OTHER}:PORT", **KEY}),
        (f"https://{SECRET}@{OTHER}:PORT", {"given": {"bes_backend": f"grpc://{OTHER}:1"}}),
        (f"http://{OTHER}:PORT", {}),
    ],
    ids=["token", "grpc", "password", "engine", "s3", "another flag", "netrc"],
)
def test_no_secret_goes_to_another_machine_in_clear(server, is_used, tmp_path, address, options):
    if not options:
        (tmp_path / "netrc").write_text(f"machine {OTHER} login ci password {SECRET}\n")
    with pytest.raises(InputError, match=f"CUBINET_CLEARTEXT_HOSTS={OTHER}") as error:
        is_used(address, **options, CUBINET_CLEARTEXT_HOSTS="cache.example")
    assert not server.seen and not holds_secret(str(error.value).encode())


def test_unless_that_machine_is_named(is_used):
    assert is_used(f"http://{OTHER}:PORT")
    named = {"CUBINET_REMOTE_TOKEN": SECRET, "CUBINET_CLEARTEXT_HOSTS": f"cache.example, {OTHER}"}
    assert is_used(f"http://{OTHER}:PORT", **named)
    with pytest.raises(InputError, match="no scheme, port or wildcard"):
        is_used(f"http://{OTHER}:PORT", CUBINET_CLEARTEXT_HOSTS=f"http://{OTHER}")


def test_a_token_for_tls_is_withheld_from_a_plain_download():
    with credentials.helper("cache.example", "Bearer x", tls_only=True) as flags:
        command = [flags[0].rpartition("=")[2], "get"]
        for scheme, fields in {"https": ["headers"], "http": []}.items():
            request = json.dumps({"uri": f"{scheme}://cache.example/file"})
            answer = subprocess.check_output(command, input=request, text=True)
            assert list(json.loads(answer)) == fields
