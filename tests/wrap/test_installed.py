"""An action holds the machine's own files to the digests in its key."""

import json

import pytest

from cubinet.build import installed
from cubinet.core import keys
from cubinet.core.errors import CubinetError


@pytest.fixture
def listings(tmp_path):
    (tmp_path / "a.h").write_text("1")
    digests = {str(tmp_path / "a.h"): keys.digest_file(tmp_path / "a.h"), str(tmp_path / "b.h"): ""}
    (tmp_path / "listing").write_text(json.dumps(digests))
    return [str(tmp_path / "listing")]


@pytest.mark.parametrize("name", ["a.h", "b.h"])
def test_a_file_that_changed_or_appeared_fails_the_action(tmp_path, listings, name):
    installed.check(listings, "k.cu")
    (tmp_path / name).write_text("22")
    with pytest.raises(CubinetError, match=f"k.cu: .*{name} is not what it was"):
        installed.check(listings, "k.cu")


def test_a_read_of_another_file_fails_it(tmp_path, listings):
    (tmp_path / "link").symlink_to(tmp_path)
    installed.check_reads(listings, "k.cu", [f"{tmp_path}/x/../a.h", f"{tmp_path}/link/a.h"])
    with pytest.raises(CubinetError, match=r"reads .*b\.h, which is in no cache key"):
        installed.check_reads(listings, "k.cu", [f"{tmp_path}/b.h"])
