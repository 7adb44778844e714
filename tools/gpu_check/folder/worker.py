"""A pytest plugin that runs the tests that supervisor.py names, one at a time."""

import os
import platform
from importlib import metadata
from multiprocessing.connection import Connection

import pytest
import torch

from cubinet.vendors.cuda import driver

STOPPED = "stopped at the launch"
_SLOW = ("jit", "torch_compile", "100_000", "first_loads")

_collection_errors: dict[str, str] = {}
_reports: list[pytest.TestReport] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--connection", type=int)


def pytest_configure() -> None:
    if not torch.cuda.is_available():
        os.environ["CUBINET_DEVICE_ARCH"] = "9.0"


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if not report.passed:
        _collection_errors[report.nodeid] = report.longreprtext


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    _reports.append(report)


def pytest_runtestloop(session: pytest.Session) -> bool:
    descriptor = session.config.getoption("connection")
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    items = {item.nodeid: item for item in session.items}
    connection.recv()
    connection.send((_facts(), _batches(session.items), _collection_errors))
    while True:
        item = items[connection.recv()]
        _reports.clear()
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        outcome, text = _outcome()
        if fault := _gpu_fault():
            outcome, text = "failed", f"{text}\nAfter the test, the GPU reported: {fault}"
        # A failure's traceback would keep a large test's tensors.
        connection.send((outcome, text, not (fault or (outcome == "failed" and _large(item)))))


def _facts() -> dict[str, str]:
    facts = {
        "GPU": torch.cuda.get_device_name() if torch.cuda.is_available() else "",
        "Driver's CUDA": ".".join(map(str, driver.version() or ["none"])),
        "Cores": str(len(os.sched_getaffinity(0))),
        "Python": platform.python_version(),
        "torch": str(torch.__version__),
    }
    for name in ("cuda-core", "cuda-bindings", "apache-tvm-ffi"):
        facts[name] = next((found.version for found in metadata.distributions(name=name)), "none")
    return facts


def _large(item: pytest.Item) -> bool:
    return "large_gpu" in getattr(item, "fixturenames", ())


def _batches(items: list[pytest.Item]) -> list[list[str]]:
    """Tests that fill half of a GPU run one after another. Slow ones start first."""
    large = [item.nodeid for item in items if _large(item)]
    rest = [item.nodeid for item in items if not _large(item)]
    rest.sort(key=lambda test: not any(word in test for word in _SLOW))
    return [*filter(None, [large]), *([test] for test in rest)]


def _outcome() -> tuple[str, str]:
    if failed := [report for report in _reports if report.failed]:
        output = [f"{title}:\n{text}" for title, text in _reports[-1].sections]
        return "failed", "\n".join([*output, *(report.longreprtext for report in failed)])
    for report in _reports:
        if report.skipped and isinstance(report.longrepr, tuple):
            reason = report.longrepr[2].removeprefix("Skipped: ")
            return (STOPPED, "") if reason == STOPPED else ("skipped", reason)
    return "passed", ""


def _gpu_fault() -> str:
    """A fault such as an illegal address fails every later CUDA call of the process."""
    try:
        if torch.cuda.is_available():
            torch.cuda.synchronize()
    except RuntimeError as error:
        return str(error)
    return ""
