"""Real cache servers on loopback.

nginx stands before each. It logs every request, and lets only the holder of `SECRET` write.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from bazel.proxy import Proxy
from cubinet.provision import parts
from waiting import wait_until

SECRET = "planted-5f0c1d9e-secret"
KEY_ID = "PLANTED7KEY7ID"
_GRPC_WRITES = "Write|BatchUpdateBlobs|UpdateActionResult|Execute"


def installed(name):
    return parts.install(Path(__file__).parent / "locks" / f"{name}.json")


def self_signed(folder):
    """The files of a certificate for localhost, and of its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subprocess.run(
        [
            *(installed("nginx") / "bin/openssl", "req", "-config", "/dev/null", "-x509", "-nodes"),
            *("-newkey", "rsa:2048", "-subj", "/CN=localhost", "-out", certificate),
            *("-addext", "subjectAltName=DNS:localhost", "-keyout", key),
        ],
        check=True,
        capture_output=True,
    )
    return certificate, key


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [item.getsockname()[1] for item in sockets]


class Server:
    """Clients reach it through `proxy`, which passes all through until a test says otherwise."""

    def __init__(self):
        self.stack = ExitStack()
        # pytest's folders have names too long for a socket.
        self.folder = Path(self.stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.store = self.folder / "store"
        self.store.mkdir()
        self.port, self.tls_port = free_ports(2)
        self.proxy = self.stack.enter_context(closing(Proxy(self.port)))
        self.rclone = parts.builtin("rclone")[0] / "bin/rclone"
        try:
            self._start_nginx(self.start())
        except BaseException:
            self.close()
            raise

    def close(self):
        self.stack.close()

    def spawn(self, *command, port, **environment):
        log = self.stack.enter_context((self.folder / f"{Path(command[0]).name}.log").open("w"))
        child = subprocess.Popen(
            command,
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], "AWS_EC2_METADATA_DISABLED": "true", **environment},
            stdout=log,
            stderr=log,
        )
        self.stack.callback(child.wait)
        self.stack.callback(child.kill)

        def listens():
            assert child.poll() is None, Path(log.name).read_text()
            with socket.socket() as client:
                return not client.connect_ex(("127.0.0.1", port))

        wait_until(listens, 120)

    def _start_nginx(self, locations):
        nginx = installed("nginx")
        self.certificate, _ = self_signed(self.folder)
        kinds = ("client_body", "proxy", "fastcgi", "scgi", "uwsgi")
        (self.folder / "nginx.conf").write_text(f"""
            user root root; daemon off; master_process off; pid nginx.pid;
            worker_rlimit_nofile 16384; events {{ worker_connections 16384; }}
            http {{
                {" ".join(f"{kind}_temp_path {kind};" for kind in kinds)}
                log_format short '$request_method $uri $status $body_bytes_sent';
                access_log access.log short;
                client_max_body_size 0; keepalive_requests 1000000;
                map $http_authorization $stranger {{ default 1; "Bearer {SECRET}" 0; }}
                server {{
                    listen 127.0.0.1:{self.port}; listen 127.0.0.1:{self.tls_port} ssl; http2 on;
                    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
                    {locations}
                }}
            }}
        """)
        arguments = ("-p", self.folder, "-c", "nginx.conf", "-e", "stderr")
        self.spawn(nginx / "sbin/nginx", *arguments, port=self.port)

    def requests(self):
        """Each request since the last call, as (method, path, status, bytes sent)."""
        log = self.folder / "access.log"
        lines = log.read_text().splitlines()
        log.write_text("")
        return [tuple(line.split(" ")) for line in lines]

    def writes(self):
        return [request for request in self.requests() if request[0] not in ("GET", "HEAD")]

    def contents(self):
        return {path: path.read_bytes() for path in self.store.rglob("*") if path.is_file()}

    def put(self, path, data):
        path.unlink(missing_ok=True)
        if data is not None:
            path.write_bytes(data)

    @property
    def writer(self):
        return {**self.reader, "CUBINET_REMOTE_TOKEN": SECRET}

    @property
    def refused_writer(self):
        return {**self.reader, "CUBINET_REMOTE_TOKEN": f"expired-{SECRET}"}


class Http(Server):
    def start(self):
        # conda's nginx has no module for PUT.
        (port,) = free_ports(1)
        for kind in ("ac", "cas"):
            (self.store / "team" / kind).mkdir(parents=True)
        # Tests change the folder behind rclone's back. With a time of 0 it would spin a core.
        options = (f"--addr=127.0.0.1:{port}", "--config=/dev/null", "--dir-cache-time=50ms")
        self.spawn(self.rclone, "serve", "webdav", self.store, *options, port=port)
        self.reader = {"CUBINET_REMOTE_CACHE": f"http://127.0.0.1:{self.proxy.port}/team"}
        return f"""
            location / {{
                root store;
                set $who $request_method$stranger;
                if ($who = PUT1) {{ return 403; }}
                if ($who = PUT0) {{ proxy_pass http://127.0.0.1:{port}; }}
            }}
        """


class Grpc(Server):
    def arguments(self):
        return []

    def start(self, **environment):
        (port,) = free_ports(1)
        casd = installed("buildbox") / "bin/buildbox-casd"
        options = ("--bind", f"127.0.0.1:{port}", "--reserved=100M", *self.arguments())
        self.spawn(casd, *options, self.store, port=port, **environment)
        self.reader = {"CUBINET_REMOTE_CACHE": f"grpc://127.0.0.1:{self.proxy.port}"}
        return f"""
            grpc_read_timeout 1h;
            location / {{ grpc_pass 127.0.0.1:{port}; }}
            location ~ /({_GRPC_WRITES})$ {{
                if ($stranger) {{ return 403; }}
                grpc_pass 127.0.0.1:{port};
            }}
        """

    def writes(self):
        names = _GRPC_WRITES.split("|")
        return [request for request in self.requests() if request[1].rpartition("/")[2] in names]


class Engine(Grpc):
    """Its workers have a shell and the C library, and no compiler or Python."""

    further_folders = ()

    def arguments(self):
        (self.folder / "bin").mkdir()
        for tool in ("sh", "env"):
            (self.folder / "bin" / tool).write_bytes(Path("/usr/bin", tool).read_bytes())
            (self.folder / "bin" / tool).chmod(0o755)
        mounts = {
            self.folder / "bin": "/bin",
            "/lib/x86_64-linux-gnu": "/lib/x86_64-linux-gnu",
            "/lib64": "/lib64",
            **{folder: folder for folder in self.further_folders},
        }
        return [
            *("--buildbox-run", installed("buildbox") / "bin/buildbox-run"),
            *("--cache-failures=false", f"--jobs={os.cpu_count()}"),
            *(f"--runner-arg=--bind-mount={outer}:{inner}" for outer, inner in mounts.items()),
        ]

    def start(self):
        locations = super().start(PATH=f"{installed('bubblewrap')}/bin:{os.environ['PATH']}")
        self.reader = {"CUBINET_REMOTE_EXECUTOR": f"grpc://127.0.0.1:{self.port}"}
        return locations


class S3(Server):
    def start(self):
        roles = ("master", "volume", "filer", "s3")
        names = [f"{role}.port{kind}" for role in roles for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        users = {KEY_ID: ["Admin", "Read", "List", "Write"], "READER": ["Read", "List"]}
        identities = [{"name": "anonymous", "actions": ["Read"]}] + [
            {"name": key, "credentials": [{"accessKey": key, "secretKey": SECRET}], "actions": may}
            for key, may in users.items()
        ]
        (self.folder / "s3.json").write_text(json.dumps({"identities": identities}))
        for role in roles:
            left = Path(f"/tmp/seaweedfs-{role}-grpc-{ports[f'{role}.port.grpc']}.sock")
            self.stack.callback(left.unlink, missing_ok=True)
        self.spawn(
            *(installed("seaweedfs") / "bin/weed", "server", "-s3", f"-dir={self.store}"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.ip.bind=127.0.0.1"),
            *("-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=256"),
            *("-s3.config=s3.json", "-s3.port.iceberg=0", "-volume.minFreeSpace=0"),
            *(f"-{role}.localSocket={self.folder / role}.sock" for role in ("s3", "filer")),
            *(f"-{name}={port}" for name, port in ports.items()),
            port=ports["s3.port"],
        )
        self._bucket("mkdir", ":s3:builds")
        self.reader = {
            "CUBINET_REMOTE_CACHE": "s3://builds/team",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.proxy.port}",
            "AWS_REGION": "eu-west-1",
        }
        return f"location / {{ proxy_set_header Host $http_host; proxy_pass {self.endpoint}; }}"

    def _bucket(self, *arguments, data=None):
        options = {"PROVIDER": "Other", "ENDPOINT": self.endpoint}
        options |= {"ACCESS_KEY_ID": KEY_ID, "SECRET_ACCESS_KEY": SECRET}
        environment = {f"RCLONE_S3_{name}": value for name, value in options.items()}
        subprocess.run(
            [self.rclone, "--config=/dev/null", "--quiet", *arguments],
            env={**environment, "AWS_EC2_METADATA_DISABLED": "true"},
            input=data,
            stderr=sys.stderr,
            check=True,
        )

    def contents(self):
        with tempfile.TemporaryDirectory() as copy:
            self._bucket("copy", ":s3:builds", copy)
            files = [path for path in Path(copy).rglob("*") if path.is_file()]
            return {path.relative_to(copy): path.read_bytes() for path in files}

    def put(self, path, data):
        self._bucket("deletefile" if data is None else "rcat", f":s3:builds/{path}", data=data)

    @property
    def writer(self):
        return {**self.reader, "AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}

    @property
    def refused_writer(self):
        return {**self.writer, "AWS_ACCESS_KEY_ID": "READER"}
