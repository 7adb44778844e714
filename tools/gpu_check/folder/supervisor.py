"""Hands tests to pytest processes, and replaces each one that crashes, hangs or breaks its GPU."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections import deque
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from report import Report, Result


class Lost(Exception):
    """A process gave no answer. The arguments are the outcome for its test, and its output."""


class Process:
    """One pytest with the plugin in worker.py."""

    def __init__(self, command: list[str], folder: Path, environment: dict[str, str]) -> None:
        self.connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        with theirs:
            self._pytest = subprocess.Popen(
                [*command, f"--connection={theirs.fileno()}"],
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def ask(self, question: str, seconds: float) -> Any:
        try:
            self.connection.send(question)
            if self.connection.poll(max(seconds, 0)):
                return self.connection.recv()
            # faulthandler then prints where each thread is.
            self._pytest.send_signal(signal.SIGABRT)
            outcome, cause = "hung", f"There was no answer in {seconds:.0f} s."
        except (EOFError, OSError):
            outcome, cause = "crashed", "The process ended."
        with contextlib.suppress(subprocess.TimeoutExpired):
            cause += f" Its exit status was {self._pytest.wait(2)}."
        self._log.seek(0)
        raise Lost(outcome, f"{self._log.read().decode(errors='replace')}\n{cause}")

    def kill(self) -> None:
        """With its children. It is not waited for, since it may be stuck in the driver."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._pytest.pid, signal.SIGKILL)


class Supervisor:
    def __init__(
        self,
        command: list[str],
        folder: Path,
        environment: dict[str, str],
        report: Report,
        timeout: float,
        deadline: float,
    ) -> None:
        self._launch = command, folder, environment
        self._report, self._timeout, self._deadline = report, timeout, deadline
        self._batches: deque[list[str]] | None = None
        self._running: set[Process] = set()
        self._stopped = False
        self._lock = threading.Lock()

    def run(self, workers: int) -> None:
        threads = [threading.Thread(target=self._work, daemon=True) for _ in range(workers)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        finally:
            with self._lock:
                self._stopped = True
                for process in self._running:
                    process.kill()

    def _work(self) -> None:
        """Runs one process after another, for as long as there are tests and time."""
        batch: list[str] = []
        while self._patience() > 0:
            with self._lock:
                if self._stopped or not (batch or self._batches is None or self._batches):
                    return
                process = Process(*self._launch)
                self._running.add(process)
            try:
                self._greet(process)
                self._feed(process, batch)
            except Lost as lost:
                self._report.trouble(f"pytest {lost.args[0]} before its first test", lost.args[1])
                return
            finally:
                with self._lock:
                    process.kill()
                    self._running.remove(process)

    def _greet(self, process: Process) -> None:
        facts, batches, errors = process.ask("", self._deadline - time.monotonic())
        with self._lock:
            if self._batches is None:
                self._batches = deque(batches)
                self._report.begin(facts, [test for batch in batches for test in batch])
                for file, text in errors.items():
                    self._report.trouble(f"{file} could not be collected", text)

    def _feed(self, process: Process, batch: list[str]) -> None:
        """Returns once the process is unfit, and leaves the rest of its batch in `batch`."""
        fit = True
        while fit and self._patience() > 0:
            with self._lock:
                if not batch and self._batches:
                    batch += self._batches.popleft()
            if not batch:
                return
            test, start = batch.pop(0), time.monotonic()
            self._report.record(test, Result("running"))
            try:
                outcome, text, fit = process.ask(test, self._patience())
            except Lost as lost:
                (outcome, text), fit = lost.args, False
                if self._stopped or (outcome == "hung" and self._patience() <= 0):
                    outcome = "cut off"
            self._report.record(test, Result(outcome, text, time.monotonic() - start))

    def _patience(self) -> float:
        return min(self._timeout, self._deadline - time.monotonic())
