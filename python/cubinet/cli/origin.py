"""Finds a URL from which pip can get cubinet, since anyone may own that name on a package index."""

from __future__ import annotations

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from cubinet.bazel import rules
from cubinet.core.errors import InputError

_REMEDY = "name cubinet's wheel, folder or git URL with --from"


def installed() -> str:
    """Where this cubinet came from, by pip's record of it."""
    if checkout := rules.checkout():
        return _checked(checkout.as_uri())
    found = metadata.distributions(name="cubinet", path=[str(Path(__file__).parents[2])])
    if not (text := next((each.read_text("direct_url.json") for each in found), None)):
        raise InputError(f"pip has no record of where this cubinet came from; {_REMEDY}")
    record = json.loads(text)
    url, fragments = record["url"], []
    if vcs := record.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    digest = record.get("archive_info", {}).get("hashes", {}).get("sha256")
    if digest and not url.startswith("file:"):
        fragments.append(f"sha256={digest}")
    if subdirectory := record.get("subdirectory"):
        fragments.append(f"subdirectory={subdirectory}")
    return _checked(f"{url}#{'&'.join(fragments)}".removesuffix("#"))


def given(source: str) -> str:
    """The URL for the path or URL that the user gave with --from."""
    if not (source := source.strip()):
        raise InputError(f"the source is empty; {_REMEDY}")
    return _checked(source if "://" in source else Path(source).expanduser().resolve().as_uri())


def _checked(url: str) -> str:
    parts = urlsplit(url)
    user = parts.username and not parts.scheme.endswith("ssh")
    if parts.query or parts.password or user:
        raise InputError(
            "cubinet's URL has a user, password or query, which would be published in "
            f"pyproject.toml; {_REMEDY}, and leave credentials to git or ~/.netrc"
        )
    local = Path(unquote(parts.path))
    if parts.scheme == "file" and not local.exists():
        raise InputError(f"there is no {local} to install cubinet from; {_REMEDY}")
    # pip reads a folder's name such as `cubinet-main` as a name and a version, and would then reuse
    # its first build of that folder after every change.
    if parts.scheme == "file" and "-" in local.name and local.is_dir():
        url += "" if url.endswith("/.") else "/."
    # Older versions of pip refuse a requirement whose git URL has no host.
    url = re.sub(r"^(\w+\+file://)/", r"\1localhost/", url)
    return quote(url, safe="%/:@+#&=~[]")
