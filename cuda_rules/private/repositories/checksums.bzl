"""Reads checksum lists, as `sha256sum` writes them and as editors save them."""

_MOST_FILES = 200000
_BYTE_ORDER_MARK = json.decode('"\\ufeff"')

def add_checksum(digests, path, digest, origin):
    """Checks one file's path and digest, and adds them to `digests`.

    Args:
      digests: a dict with the SHA-256 of each path so far.
      path: the file's path below `base_url`.
      digest: the file's SHA-256, as the user wrote it.
      origin: the attribute or line that names the file. It starts each error.

    Returns:
      The path in its canonical form.
    """
    digest = digest.strip().lower()
    if len(digest) != 64 or digest.strip("0123456789abcdef"):
        fail("%s: %r is not a SHA-256 of 64 hexadecimal digits" % (origin, digest))
    path = path.strip().removeprefix("./")
    if "\\" in path or [part for part in path.split("/") if part in ("", ".", "..")]:
        fail("%s: the path %r must be relative, with / between folders and no '..'" % (origin, path))
    if digests.setdefault(path, digest) != digest:
        fail("%s: %s has two different checksums; keep one" % (origin, path))
    return path

def parse_checksums(digests, text, name):
    """Adds every file of a checksum list to `digests`.

    Args:
      digests: a dict with the SHA-256 of each path so far.
      text: the content of the list.
      name: the path of the list, for errors.
    """
    lines = text.removeprefix(_BYTE_ORDER_MARK).splitlines()
    if len(lines) > _MOST_FILES:
        fail("%s has more than %d lines; split it" % (name, _MOST_FILES))
    for number, line in enumerate(lines):
        digest, _, path = line.replace("\t", " ").strip().partition(" ")
        if digest and not digest.startswith("#"):
            add_checksum(digests, path.strip().removeprefix("*"), digest, "%s:%d" % (name, number + 1))

def address(base, path):
    """Gives the address from which a file is downloaded.

    Args:
      base: the declaration's `base_url`.
      path: the file's path below that address.

    Returns:
      The address, which will be published in the library wheel.
    """
    base = base.strip().rstrip("/")
    if "://" not in base or "@" in base.split("/")[2] or "?" in base:
        fail("`base_url` is published in the wheel, so it must be a plain address with no " +
             "password or query; put credentials in ~/.netrc")
    for character, escape in {"%": "%25", " ": "%20", "#": "%23", "?": "%3F"}.items():  # buildifier: disable=unsorted-dict-items
        path = path.replace(character, escape)
    return base + "/" + path
