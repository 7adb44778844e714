"""The launcher stays out of the user's way."""

import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from bazel.runner import holds_secret
from cubinet import launcher
from waiting import wait_until

PROGRAM = """
    #!/bin/sh
    [ -t 0 ] && [ -t 1 ] && : </dev/tty && echo has a terminal
    printf '<%s>' "$@"
    echo " pid $$ ignores $(grep SigIgn /proc/$$/status)"
    exit 39
"""
RULES = """
    genrule(name = "g", outs = ["g.txt"], cmd = "echo 1 > $@")
    genrule(name = "slow", outs = ["slow.txt"], cmd = "sleep 600")
    genrule(name = "bad", outs = ["bad.txt"], cmd = "false")
    genrule(name = "tool", srcs = ["tool.sh"], outs = ["t"], cmd = "cp $< $@", executable = True)
"""


@pytest.fixture
def runner(runner):
    runner.write({"BUILD": RULES, "tool.sh": PROGRAM}, "p")
    return runner


@pytest.mark.parametrize("section", ["common", "build"])
def test_the_users_bazelrc_and_arguments_win(runner, tmp_path, section):
    rc = runner.root / ".bazelrc"
    before = rc.read_text()
    try:
        rc.write_text(f"{before}{section} --disk_cache={tmp_path}/rc\n")
        runner.build_wheels(target="//p:g")
        runner.reset().build_wheels("--disk_cache", f"{tmp_path}/argument", target="//p:g")
    finally:
        rc.write_text(before)
    assert all(any((tmp_path / name).glob("ac/*/*")) for name in ("rc", "argument"))
    assert not runner.disk.exists()


def test_the_default_disk_cache_follows_the_cache_folder(runner):
    del runner.env["CUBINET_DISK_CACHE"]
    runner.build_wheels(target="//p:g")
    assert any(runner.scratch.glob("cubinet/disk/ac/*/*"))


@pytest.mark.full
def test_a_plain_bazel_has_a_disk_cache(runner, tmp_path):
    startup = [f"--output_base={tmp_path}/out", f"--host_jvm_args=-Duser.home={tmp_path}"]
    command = [*launcher.command(), *startup, "--batch", "build", "//p:g", "--symlink_prefix=/"]
    subprocess.run(command, cwd=runner.root, env={**runner.env, "HOME": str(tmp_path)}, check=True)
    assert any(tmp_path.glob(".cache/cubinet/disk/ac/*/*"))


@pytest.mark.parametrize(
    "words", ["version", "help build", "info release", "query //p:g", "cquery //p:g", "--version"]
)
def test_other_commands_get_no_option_that_they_lack(first, words):
    first.write({"BUILD": RULES}, "p")
    first.env = {**first.base, "CUBINET_REMOTE_CACHE": "http://127.0.0.1:1"}
    done = first.bazel(*words.split()) if words != "--version" else cubinet_bazel(first, words)
    assert done.returncode == 0 and "cubinet:" not in done.stdout, done.stdout


def cubinet_bazel(runner, *words):
    command = [sys.executable, "-m", "cubinet", "bazel", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.run(command, cwd=runner.root, env=runner.env, **pipes)


def test_cubinet_bazel_passes_every_argument_on(runner):
    base = ["--output_base", runner.scratch / "output"]
    done = cubinet_bazel(runner, *base, "run", "//p:tool", "--", "--help", "--", "a b")
    assert done.returncode == 39 and "<--help><--><a b>" in done.stdout


def test_a_failed_build_is_not_repeated(runner):
    done = runner.bazel("build", "//p:bad")
    assert done.returncode == 1 and done.stdout.count("Invocation ID") == 1


def test_run_keeps_the_terminal_the_process_and_the_exit_code(runner):
    command = runner.command("run", "//p:tool", "--", "it's", "$HOME", "", "é")
    pid, terminal = pty.fork()
    if not pid:
        os.chdir(runner.root)
        os.execve(command[0], command, runner.env)
    output = b""
    with suppress(OSError):
        while chunk := os.read(terminal, 4096):
            output += chunk
    os.close(terminal)
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 39
    assert output.count(b"has a terminal") == 1
    assert f"<it's><$HOME><><é> pid {pid} ".encode() in output
    ignored = int(output.rpartition(b"SigIgn:")[2].split()[0], 16)
    assert not ignored & (1 << signal.SIGPIPE - 1 | 1 << signal.SIGINT - 1)


def test_run_can_be_told_not_to(runner, tmp_path):
    for flag in ("--norun", f"--script_path={tmp_path}/script"):
        assert runner.bazel("run", "//p:tool", flag).returncode == 0
    assert (tmp_path / "script").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_build_and_the_gateway(filled, runner, number):
    def is_running(pid):
        with suppress(OSError):
            return bool(Path(f"/proc/{pid}/cmdline").read_bytes())

    runner.reset(filled("s3").writer)
    with runner.start("build", "//p:slow") as build:
        assert any("Analyzed target" in line for line in build.stdout)
        children = Path(f"/proc/{build.pid}/task/{build.pid}/children").read_text().split()
        commands = [Path(f"/proc/{pid}/cmdline").read_bytes() for pid in children]
        assert len(children) == 2 and b"rclone" in commands[0]
        assert not any(map(holds_secret, commands))
        folder = Path(commands[0].partition(b"unix://")[2].partition(b"\0")[0].decode()).parent
        assert folder.stat().st_mode & 0o777 == 0o700
        build.send_signal(number)
        output, _ = build.communicate()
    assert build.returncode == (-number if number == signal.SIGKILL else 8), output
    wait_until(lambda: not any(map(is_running, children)), 120)
    if number == signal.SIGKILL:
        (folder / "socket").unlink(missing_ok=True)
        folder.rmdir()
    assert not folder.exists()
