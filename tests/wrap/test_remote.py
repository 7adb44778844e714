"""`cubinet wrap` with remote execution, whose workers must have this machine's gcc."""

import json
import re
from contextlib import closing

import pytest

from bazel.servers import Engine
from wrap.project import CUBINET, gxx, stop_servers
from wrap.test_ninja import SMALL


class SameImage(Engine):
    @property
    def further_folders(self):
        return [gxx().parents[1], "/usr/lib/x86_64-linux-gnu"]


@pytest.mark.parametrize("kind", [SameImage, pytest.param(Engine, marks=pytest.mark.full)])
def test_only_a_worker_with_the_same_compiler_is_used(project, kind):
    value = 10 + len(kind.__name__)
    project.write(SMALL | {"include/value.h": f"#define VALUE {value}\n"})
    # A server that has used another engine leaves out files that it takes this one to have.
    stop_servers(project.store)
    with closing(kind()) as engine:
        said = project.wrap("ninja -C build", **engine.writer)
    assert project.call("build/m.so", "value") == value
    if kind is Engine:
        assert re.search("took 0 of 1 .*\n.*failed in Bazel", said), said + project.log()
    else:
        assert "took 1 of 1" in said, project.log()
        report = json.loads(project.run(f"{CUBINET} report --format json"))
        assert {row["runner"] for row in report["timeline"]} == {"remote"}
