"""Every environment variable that cubinet reads, each read at the time of the call."""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING

from cubinet.core.errors import InputError

if TYPE_CHECKING:
    from pathlib import Path


def _text(name: str) -> str:
    return os.environ.get(name, "").strip()


def _unquoted(name: str) -> str:
    """Docker's `--env-file` and some CI systems pass a value's quotes on."""
    return _text(name).strip("\"'")


def _flag(name: str) -> bool:
    text = _text(name).lower()
    if text in ("", "0", "false", "no", "off"):
        return False
    if text in ("1", "true", "yes", "on"):
        return True
    raise InputError(f"{name} is {text!r}; set it to 1 or 0")


def _path(name: str, default: str) -> Path:
    # Imported here because loading from a wheel needs no pathlib, which is slow to import.
    from pathlib import Path

    path = os.path.expanduser(_text(name) or default)
    if path.startswith("~"):
        raise InputError(
            f"no home folder is known for {path}; set {name} to an absolute path, or set HOME"
        )
    return Path(path).absolute()


def cache_dir() -> Path:
    """The store's folder, which holds all that cubinet keeps for this user."""
    default = os.path.join(_text("XDG_CACHE_HOME") or "~/.cache", "cubinet")
    return _path("CUBINET_CACHE_DIR", default)


def fix_paths() -> None:
    """Makes the variables that name a path absolute, before this process changes its folder."""
    for name in ("CUBINET_CACHE_DIR", "CUBINET_DISK_CACHE", "CUBINET_MEMORY_LOG", "NETRC"):
        if _text(name) not in ("", "-"):
            os.environ[name] = str(_path(name, ""))


def name_the_user() -> None:
    """Sets USER and HOME, which Bazel needs, for a container's user who is not in /etc/passwd."""
    import pwd

    try:
        pwd.getpwuid(os.getuid())
    except KeyError:
        os.environ["USER"] = os.environ.get("USER") or str(os.getuid())
        os.environ["HOME"] = os.environ.get("HOME") or str(cache_dir())


def cleartext_hosts() -> list[str]:
    """The other machines that may be sent a secret without encryption."""
    from cubinet.core import values

    words = values.words(_unquoted("CUBINET_CLEARTEXT_HOSTS").lower())
    hosts = [word.strip("[]").rstrip(".") for word in words]
    if any(host.count(":") == 1 or set(host) & set("/@*]") for host in hosts):
        raise InputError(
            "CUBINET_CLEARTEXT_HOSTS takes host names or IP addresses, separated by commas, with "
            "no scheme, port or wildcard"
        )
    return hosts


def netrc() -> str:
    """The file of passwords that Bazel reads."""
    return _text("NETRC") or os.path.expanduser("~/.netrc")


def trust_ca_bundle() -> None:
    """Makes clients that read OpenSSL's variables trust the certificates that requests trusts."""
    if bundle := _text("REQUESTS_CA_BUNDLE") or _text("CURL_CA_BUNDLE"):
        os.environ["SSL_CERT_DIR" if os.path.isdir(bundle) else "SSL_CERT_FILE"] = bundle


def conda_channel() -> str | None:
    """The address of a mirror of the conda channel that the locks name."""
    return _text("CUBINET_CONDA_CHANNEL") or None


def bazel_real() -> str | None:
    """The Bazel that Bazelisk chose, when it runs `tools/bazel`."""
    return _text("BAZEL_REAL") or None


def device_archs() -> list[str]:
    """The devices that stand in for the visible GPUs, as typed, with the current one first."""
    if not (text := _unquoted("CUBINET_DEVICE_ARCH")):
        return []
    from cubinet.core import values

    return values.words(text)


def offline() -> bool:
    """Whether downloads are forbidden."""
    return _flag("CUBINET_OFFLINE")


def mirrors() -> list[str]:
    """Addresses or folders to fetch artifacts from, before those that a library names."""
    entries = _unquoted("CUBINET_MIRROR")
    if not entries:
        return []
    import re

    # A comma or blank may also be part of a password or of a folder's name.
    return re.split(r"[\s,;]+(?=[A-Za-z]+://|/|~/|\.\.?/)", entries.strip(",; "))


def download_retries() -> int:
    """How often a download is tried again after a fault that may pass."""
    text = _text("CUBINET_DOWNLOAD_RETRIES") or "3"
    if not text.isdecimal() or len(text) > 2:
        raise InputError(f"CUBINET_DOWNLOAD_RETRIES is {text!r}; set it to a number from 0 to 99")
    return int(text)


def shared_store() -> bool:
    """Whether the store's entries are meant for several users, who then trust one another."""
    return _flag("CUBINET_SHARED_STORE")


def has_runfiles() -> bool:
    """Whether Bazel started this process."""
    return bool(_text("RUNFILES_DIR") or _text("RUNFILES_MANIFEST_FILE"))


def cuda_home() -> str | None:
    """The CUDA toolkit that the user chose."""
    return _text("CUDA_HOME") or _text("CUDA_PATH") or None


def host_compiler() -> str | None:
    """The C++ compiler that the user chose, as CMake reads it."""
    return _text("CUDAHOSTCXX") or _text("CXX") or None


def jit_disabled() -> bool:
    """Whether loading a variant that is not built raises an error instead of compiling it."""
    return _flag("CUBINET_DISABLE_JIT")


def jit_toolkit() -> str | None:
    """`locked`, or the version of a locked toolkit. None stands for the installed tools."""
    text = _unquoted("CUBINET_JIT_TOOLKIT").lower()
    return None if text in ("", "installed") else text


def jit_environment(scratch: str) -> dict[str, str]:
    """The environment of ninja and the steps. The compilers themselves inherit nothing."""
    own = {"PYTHONPATH": ".", "PYTHONINSPECT": "", "TMPDIR": scratch, "NINJA_STATUS": ""}
    return {**os.environ, **own}


def max_jobs() -> int | None:
    """How many compiles may run at once."""
    text = _unquoted("MAX_JOBS")
    if text and not (text.isdecimal() and len(text) <= 4 and 1 <= int(text) <= 5000):
        raise InputError(f"MAX_JOBS is {text!r}; set it to a whole number from 1 to 5000")
    return int(text) if text else None


def torch_cuda_arch_list() -> str | None:
    """The gencode list for a build by pip."""
    return _text("TORCH_CUDA_ARCH_LIST") or None


def backend_environment() -> dict[str, str]:
    """The environment of a build by pip. Its `python3`, which installs the tools, is this one."""
    path = [os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)]
    return {**os.environ, "PATH": os.pathsep.join(path)}


def disk_cache() -> Path:
    """The folder of Bazel's disk cache."""
    return _path("CUBINET_DISK_CACHE", "") if _text("CUBINET_DISK_CACHE") else cache_dir() / "disk"


def disk_cache_bytes() -> int:
    """The size that the disk cache is trimmed to."""
    from contextlib import suppress

    from cubinet.core import values

    text = _unquoted("CUBINET_DISK_CACHE_SIZE") or "20G"
    with suppress(InputError):
        # A number without a unit was hardly meant as bytes. Bazel takes a 64-bit number.
        if not text[-1].isdigit() and 1000 <= (size := values.size(text)) < 2**63:
            return size
    raise InputError(f"CUBINET_DISK_CACHE_SIZE is {text!r}; set it to a size such as 20G")


def remote_cache() -> str | None:
    """The address of the shared cache. It may hold a password."""
    return _unquoted("CUBINET_REMOTE_CACHE") or None


def remote_executor() -> str | None:
    """The address of the remote execution engine. It may hold a password."""
    return _unquoted("CUBINET_REMOTE_EXECUTOR") or None


def remote_token() -> str | None:
    """The bearer token for an HTTP or gRPC server."""
    return _text("CUBINET_REMOTE_TOKEN") or None


def remote_read_only() -> bool:
    """Whether a runner that has credentials must still not write."""
    return _flag("CUBINET_REMOTE_READ_ONLY")


def remote_timeout() -> int:
    """The seconds within which a server must answer to count as up."""
    text = _text("CUBINET_REMOTE_TIMEOUT").removesuffix("s") or "3"
    if not text.isdecimal() or len(text) > 3 or not int(text):
        raise InputError(f"CUBINET_REMOTE_TIMEOUT is {text!r}; set it to 1 to 999 seconds")
    return int(text)


def s3_endpoint() -> str | None:
    """The address of an S3 service other than Amazon's."""
    return _text("AWS_ENDPOINT_URL_S3") or _text("AWS_ENDPOINT_URL") or None


def s3_region() -> str:
    """The bucket's region."""
    return (_text("AWS_REGION") or _text("AWS_DEFAULT_REGION") or "us-east-1").lower()


_S3_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


def s3_keys() -> tuple[str, str, str] | None:
    """The access key's id, its secret, and a session token or nothing."""
    key_id, secret, token = map(_text, _S3_KEYS)
    if bool(key_id) != bool(secret):
        raise InputError(f"set both {_S3_KEYS[0]} and {_S3_KEYS[1]}, or neither to only read")
    return (key_id, secret, token) if key_id else None


def s3_find_credentials() -> bool:
    """Whether to look in AWS profiles and to ask the machine's metadata service."""
    return _flag("CUBINET_S3_FIND_CREDENTIALS")


def memory_log() -> str | None:
    """The file that gets the job's memory use during a build, or `-` for standard error."""
    text = _text("CUBINET_MEMORY_LOG")
    return (text or None) if text in ("", "-") else str(_path("CUBINET_MEMORY_LOG", ""))


def bazel_environment() -> dict[str, str]:
    """The environment without the cache's secrets, since Bazel logs all of its own."""
    secrets = ["CUBINET_REMOTE_CACHE", "CUBINET_REMOTE_EXECUTOR", "CUBINET_REMOTE_TOKEN"]
    if (remote_cache() or "").lower().startswith("s3:"):
        secrets += [*_S3_KEYS, "AWS_SECURITY_TOKEN", "AWS_CONTAINER_AUTHORIZATION_TOKEN"]
    return {name: value for name, value in os.environ.items() if name not in secrets}


def gateway_environment() -> dict[str, str]:
    """The environment of the S3 gateway, which the user's own rclone settings must not reach."""
    return {name: value for name, value in os.environ.items() if not name.startswith("RCLONE_")}


def bazelrc_files() -> list[str]:
    """The further files that Bazel reads after the user's own."""
    return list(filter(None, _text("BAZELRC").split(",")))
