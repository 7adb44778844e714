"""Runs the commands of docs/tutorial.md in order, and compares what they print."""

import re
import zipfile

import pytest

from backend.user import User, files, servers
from workspace import CHECKOUT

TEXT = (CHECKOUT / "docs/tutorial.md").read_text()
SECTIONS = {part.partition("\n")[0]: part for part in TEXT.split("\n## ")[1:]}
STEP = re.compile(r"```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


class Reader(User):
    def __init__(self, home, cache, source):
        super().__init__(home, cache)
        self.env |= {"SOURCE": str(source), "LC_ALL": "C", "PYTEST_ADDOPTS": "-p no:cacheprovider"}
        self.project = home / "my-lib"
        self.printed = {}

    def read_to(self, last):
        """Follows the sections up to this one, and returns all that it printed."""
        for title in list(SECTIONS)[len(self.printed) : list(SECTIONS).index(last) + 1]:
            printed = ""
            for commands, expected in STEP.findall(SECTIONS[title]):
                done = self.run(commands, self.project if self.project.exists() else self.home)
                assert done.stdout.endswith(expected), done.stdout
                printed += done.stdout + done.stderr
            assert not re.search(r"Collecting cubinet(?!\S*@)", printed)
            self.printed[title] = printed
        return self.printed[last]


@pytest.fixture(scope="module")
def reader(tmp_path_factory, cache, cubinet_wheel):
    return Reader(tmp_path_factory.mktemp("reader"), cache, cubinet_wheel)


def test_a_new_library_installs_and_leaves_nothing_behind(reader):
    reader.read_to("Make a library")
    written = files(reader.project)
    assert re.search(r"2 passed, 1 skipped|3 passed", reader.read_to("Install it"))
    assert files(reader.project) == written
    assert servers(reader.project) == []
    reader.run("cubinet verify my_lib")
    assert "scale" in reader.run("cubinet list").stdout


def test_the_installed_wheel_falls_back_on_the_jit(reader):
    assert "8\n" in reader.read_to("Load a variant that was not built")


@pytest.mark.full
def test_the_rest(reader):
    printed = reader.read_to(list(SECTIONS)[-1])
    assert re.search(r"CudaPtx +1 +1 ", printed), "8.0 is a hit, and 9.0a a miss"
    (wheel,) = reader.project.glob("wheels/my_lib-*.whl")
    metadata = zipfile.ZipFile(wheel).read("my_lib-0.1.0.dist-info/METADATA").decode()
    assert re.findall("requires-dist: (.*)", metadata, re.IGNORECASE) == [
        *("filelock>=4.1", "ninja>=1.11.1.4", "tqdm>=4.60"),
        'my-lib-jit-cache-cu13==0.1.0; extra == "cu13"',
    ]
