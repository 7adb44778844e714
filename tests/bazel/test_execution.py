"""Remote execution, on workers without a compiler or Python."""

from contextlib import closing

import pytest

from bazel.runner import Runner
from bazel.servers import Engine
from workspace import CHECKOUT


@pytest.fixture(scope="module")
def engine():
    with closing(Engine()) as server:
        yield server


def test_every_action_runs_remotely_and_a_fork_then_executes_none(engine, runner, expected):
    build = runner.reset(engine.writer).build_wheels()
    assert build.remote and not build.local and not build.remote_hits, build.output
    assert runner.wheel_bytes() == expected
    assert runner.leaks() == []
    engine.requests()
    fork = runner.reset(engine.reader).build_wheels()
    assert fork.remote_hits == build.remote and not fork.local and not fork.remote
    assert runner.wheel_bytes() == expected
    assert engine.writes() == []


def test_the_workers_are_bare(engine, runner):
    rule = """
        def _impl(ctx):
            out = ctx.actions.declare_file("seen")
            script = "echo /bin/* /usr/bin/* /usr/local/bin/* > " + out.path
            ctx.actions.run(executable = "/bin/sh", arguments = ["-c", script], outputs = [out])
            return DefaultInfo(files = depset([out]))

        look = rule(implementation = _impl)
    """
    runner.write({"look.bzl": rule, "BUILD": 'load(":look.bzl", "look")\nlook(name = "w")'}, "w")
    assert runner.reset(engine.writer).build_wheels(target="//w").remote == 1
    assert (runner.bin / "w/seen").read_text() == "/bin/env /bin/sh /usr/bin/* /usr/local/bin/*\n"


@pytest.mark.full
def test_the_kernel_library_is_the_same_remotely(engine, tmp_path):
    def wheels():
        return {p.relative_to(runner.bin): p.read_bytes() for p in runner.bin.glob("**/*.whl")}

    with closing(Runner(tmp_path, root=CHECKOUT)) as runner:
        options = {"target": "//kernels:all", "archs": "9.0a"}
        assert runner.build_wheels(**options).local
        local = wheels()
        build = runner.reset(engine.writer).build_wheels(**options)
        assert build.remote and not build.local, build.output
        assert len(local) >= 4 and wheels() == local
