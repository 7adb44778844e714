"""Steps give the same bytes in a persistent worker as alone, and end with their build."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from waiting import wait_until
from workspace import CHECKOUT

FILES = {
    "BUILD.bazel": """
        cuda_module(name = "k", srcs = ["ü.cu", "é b.h"], binding = "c", defines = ['TEXT="Ã©日"'])
    """,
    "é b.h": "#define VALUE 1",
    "ü.cu": """
        #include "é b.h"
        extern "C" const char* text() { return TEXT; }
        __global__ void k(int* p) { *p = VALUE; }
        extern "C" void run(int* p) { k<<<1, 1>>>(p); }
    """,
}
ENDLESS = """
    constexpr long spin(long n) { for (;;) for (int i = 0; i < 1000; ++i) n += i; return n; }
    static_assert(spin(0));
"""


def test_a_worker_and_a_sandbox_agree(workspace, package):
    workspace.write(FILES, package)
    module = workspace.bin / package / "k/default.so"
    assert " worker" in workspace.build(f"//{package}:k").output
    by_workers = module.read_bytes()
    subprocess.run(["rm", "-rf", workspace.bin / package], check=True)
    alone = workspace.build(f"//{package}:k", "--spawn_strategy=sandboxed", "--disk_cache=")
    assert alone.counts["CudaScan"] == alone.counts["CudaLink"] == 1
    assert " worker" not in alone.output
    assert module.read_bytes() == by_workers
    assert "Ã©日".encode() in by_workers


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", ["interrupt", pytest.param("kill", marks=pytest.mark.full)])
def test_no_compiler_outlives_its_build(workspace, package, ending):
    limits = ["-fconstexpr-loop-limit=2000000000", "-fconstexpr-ops-limit=2000000000000"]
    rule = f'cuda_module(name = "k", srcs = ["k.cpp"], binding = "c", host_copts = {limits})'
    workspace.write({"BUILD.bazel": rule, "k.cpp": ENDLESS}, package)
    output_base = workspace.scratch / "output"
    server = psutil.Process(int(workspace.bazel("info", "server_pid").stdout.split()[-1]))
    command = [sys.executable, CHECKOUT / "tools/bazel", f"--output_base={output_base}", "build"]
    flags = [*workspace.flags, "--cuda_archs=8.0", "--experimental_convenience_symlinks=ignore"]
    with subprocess.Popen([*command, *flags, f"//{package}:k"], cwd=workspace.root) as build:

        def compilers():
            try:
                return [p for p in server.children(recursive=True) if limits[0] in p.cmdline()]
            except psutil.NoSuchProcess:
                return []

        wait_until(lambda: any(process.name() == "cc1plus" for process in compilers()))
        running = compilers()
        os.kill(*((build.pid, signal.SIGTERM) if ending == "interrupt" else (server.pid, 9)))
    wait_until(lambda: all(map(has_ended, running)))
    wait_until(lambda: not list(Path(output_base, "execroot/_main").glob("cubinet-*")))
