"""From settings to flags, and the gateway, without Bazel."""

import base64
import http.client
import json
import subprocess
from contextlib import closing
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cubinet.settings
from bazel.runner import holds_secret
from bazel.servers import KEY_ID, S3, SECRET, Grpc, Http
from cubinet.bazel import credentials, remote
from cubinet.bazel.address import Address
from cubinet.core.errors import InputError

SEEDED = settings(derandomize=True, database=None, deadline=None)


@pytest.fixture(scope="module")
def servers():
    with closing(Http()) as http, closing(Grpc()) as grpc, closing(S3()) as s3:
        yield {"http": http, "grpc": grpc, "s3": s3}


@pytest.fixture
def connect(monkeypatch):
    def connect(environment, **given):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return remote.connect(given)

    return connect


def options(connection):
    assert not holds_secret(repr(connection.flags).encode())
    return dict(flag.removeprefix("--").split("=", 1) for flag in connection.flags)


def authorization(connection):
    host, _, helper = options(connection)["credential_helper"].partition("=")
    assert host == "127.0.0.1"
    answer = subprocess.run([helper, "get"], input=b"{}", capture_output=True, check=True).stdout
    return json.loads(answer)["headers"]["Authorization"][0]


def request(connection, method, path, body=None, **headers):
    address = options(connection)["remote_cache"].removeprefix("http://")
    with closing(http.client.HTTPConnection(address)) as client:
        client.request(method, path, body, headers)
        response = client.getresponse()
        return response.status, response.read()


@SEEDED
@given(st.text(min_size=1))
def test_any_password_is_split_off(password):
    text = f"https://ci:{quote(password, safe='')}@cache.example:8443/a//b/"
    address = Address.parse(text, "X", ("https",))
    assert str(address) == "https://cache.example:8443/a/b"
    assert base64.b64decode(address.authorization.split()[1]).decode() == f"ci:{password}"


@SEEDED
@given(st.text(":/@?#[]% .a1\n"), st.text(":/@?#[]% .a1\n"))
def test_a_password_that_is_not_escaped_is_never_shown(before, after):
    try:
        shown = repr(Address.parse(f"https://ci:{before}{SECRET}{after}@host", "X", ("https",)))
    except InputError as error:
        shown = str(error)
    assert SECRET not in shown


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"CUBINET_REMOTE_CACHE": "127.0.0.1:1"}, "must start with"),
        ({"CUBINET_REMOTE_CACHE": "ftp://127.0.0.1:1"}, "must start with"),
        ({"CUBINET_REMOTE_CACHE": "http://127.0.0.1:99999"}, "not a valid address"),
        ({"CUBINET_REMOTE_CACHE": f"http://127.0.0.1:1/?token={SECRET}"}, "no query"),
        ({"CUBINET_REMOTE_CACHE": "s3:///prefix"}, "not a valid address"),
        ({"CUBINET_REMOTE_CACHE": f"s3://a:{SECRET}@bucket"}, "s3://BUCKET/PREFIX"),
        ({"CUBINET_REMOTE_CACHE": "s3://bucket", "AWS_ACCESS_KEY_ID": KEY_ID}, "set both"),
        ({"CUBINET_REMOTE_CACHE": "s3://bucket", "AWS_REGION": "a.b/c"}, "such as eu-west-1"),
        ({"CUBINET_REMOTE_CACHE": "s3://bucket", "AWS_ENDPOINT_URL": "minio"}, "AWS_ENDPOINT_URL"),
        ({"CUBINET_REMOTE_TOKEN": f"{SECRET}\nX: y"}, "one word"),
        ({"CUBINET_REMOTE_TIMEOUT": "soon"}, "seconds"),
        ({"CUBINET_REMOTE_EXECUTOR": "grpc://127.0.0.1:2"}, "its own cache"),
    ],
)
def test_bad_settings(connect, environment, message):
    closed = {
        "CUBINET_REMOTE_CACHE": "http://127.0.0.1:1",
        "AWS_ENDPOINT_URL": "http://127.0.0.1:1",
    }
    with pytest.raises(InputError, match=message) as error, connect(closed | environment):
        pass
    assert not holds_secret(str(error.value).encode())


@pytest.mark.parametrize("token", ["a'$(b)\\c", "Bearer a'$(b)\\c", " a'$(b)\\c\r\n"], ids=len)
def test_a_token_reaches_bazel_by_the_helper_alone(servers, connect, token):
    with connect({**servers["http"].reader, "CUBINET_REMOTE_TOKEN": token}) as connection:
        assert authorization(connection) == "Bearer a'$(b)\\c"
        assert options(connection)["remote_upload_local_results"] == "true"
    assert "$(b)" not in str(cubinet.settings.bazel_environment())


@pytest.mark.parametrize(
    ("login", "writes"),
    [(f"ci:{SECRET}@", True), ("ci:@", False), ("", False)],
    ids=["password", "blank", "none"],
)
def test_a_password_in_the_address(servers, connect, capsys, login, writes):
    port = servers["http"].port
    with connect(
        {"CUBINET_REMOTE_CACHE": f' "HTTP://{login}127.0.0.1:{port}/team/" '}
    ) as connection:
        assert options(connection)["remote_cache"] == f"http://127.0.0.1:{port}/team"
        assert options(connection)["remote_upload_local_results"] == str(writes).lower()
    assert ("only reading" in capsys.readouterr().err) != writes
    assert SECRET not in str(cubinet.settings.bazel_environment())


def test_no_helper_serves_all_hosts():
    with pytest.raises(InputError, match="IPv4"), credentials.helper("::1", "Bearer x"):
        pass


def test_a_grpc_path_names_the_instance(servers, connect):
    origin = f"grpc://127.0.0.1:{servers['grpc'].port}"
    with connect({"CUBINET_REMOTE_CACHE": f"{origin}/main"}) as connection:
        assert options(connection)["remote_cache"] == origin
        assert options(connection)["remote_instance_name"] == "main"


@pytest.mark.parametrize("kind", ["http", "grpc", "s3"])
@pytest.mark.parametrize("state", ["silent", "gone"])
def test_a_server_that_is_down_is_left_out(servers, connect, capsys, monkeypatch, kind, state):
    monkeypatch.setattr(servers[kind].proxy, "state", state)
    with connect({**servers[kind].writer, "CUBINET_REMOTE_TIMEOUT": "1"}) as connection:
        assert connection is None
    assert "building without it" in capsys.readouterr().err


def test_the_gateway_serves_only_its_own_build(servers, connect):
    body = bytes(range(256)) * 20000
    with connect(servers["s3"].writer) as connection:
        own = {"Authorization": authorization(connection)}
        assert request(connection, "GET", "/cas/ab", **own)[0] == 404
        assert request(connection, "PUT", "/cas/ab", body, **own)[0] == 200
        assert request(connection, "GET", "/cas/ab", **own) == (200, body)
        servers["s3"].requests()
        for headers in ({}, {"Authorization": "Bearer other"}):
            assert request(connection, "GET", "/cas/ab", **headers)[0] == 401
            assert request(connection, "PUT", "/cas/ab", b"", **headers)[0] == 401
        assert request(connection, "GET", "/cas/../../other", **own)[0] == 400
        assert servers["s3"].requests() == []
    with pytest.raises(ConnectionRefusedError):
        request(connection, "GET", "/cas/ab", **own)


def test_requests_are_signed_for_the_region(servers, connect, monkeypatch):
    sent = []
    monkeypatch.setattr(servers["s3"].proxy, "on_request", sent.append)
    with connect(servers["s3"].writer):
        assert b"/eu-west-1/s3/aws4_request" in b"".join(sent)


def test_a_wrong_key_is_a_warning(servers, connect, capsys):
    with connect({**servers["s3"].writer, "AWS_SECRET_ACCESS_KEY": "wrong"}) as connection:
        assert connection is None
    assert "and the key" in capsys.readouterr().err


@pytest.mark.parametrize("asked", [False, True])
def test_credentials_are_looked_for_only_on_request(servers, connect, tmp_path, asked):
    profile = tmp_path / "credentials"
    profile.write_text(f"[default]\naws_access_key_id={KEY_ID}\naws_secret_access_key={SECRET}\n")
    environment = {
        **servers["s3"].reader,
        "AWS_SHARED_CREDENTIALS_FILE": str(profile),
        "CUBINET_S3_FIND_CREDENTIALS": str(asked),
    }
    with connect(environment) as connection:
        assert ("credential_helper" in options(connection)) == asked
        if asked:
            own = {"Authorization": authorization(connection)}
            assert request(connection, "PUT", "/ac/cd", b"x", **own)[0] == 200
