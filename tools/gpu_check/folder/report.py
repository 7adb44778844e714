"""The report, which is rewritten as tests start and end, so that it survives a killed check."""

import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_GOOD = ("passed", "stopped at the launch", "skipped")
_BAD = ("failed", "crashed", "hung", "cut off", "running", "not run")
_MOST_CHARACTERS = 8000


@dataclass(frozen=True)
class Result:
    outcome: str
    text: str = ""
    seconds: float = 0


class Report:
    def __init__(self, path: Path, made: dict[str, Any]) -> None:
        self._path, self._start = path, time.monotonic()
        self._facts = {"Commit": made["commit"], "Folder": "quick" if made["quick"] else "full"}
        self._results: dict[str, Result] = {}
        self._troubles: dict[str, str] = {}
        self._lock = threading.Lock()
        self._finished = False
        self._write()

    def begin(self, facts: dict[str, str], tests: list[str]) -> None:
        with self._lock:
            self._facts |= facts
            self._results = dict.fromkeys(sorted(tests), Result("not run"))

    def record(self, test: str, result: Result) -> None:
        with self._lock:
            self._results[test] = result
            self._write()

    def trouble(self, what: str, text: str) -> None:
        """Records a failure that belongs to no one test."""
        with self._lock:
            self._troubles[what] = text
            self._write()

    def finish(self) -> str:
        """Returns the part that is short enough for a terminal."""
        with self._lock:
            self._finished = True
            self._write()
            failures = [f"- {what}" for what in self._failures()]
            return "\n".join([*self._summary(), *failures[:30]])

    @property
    def succeeded(self) -> bool:
        outcomes = {result.outcome for result in self._results.values()}
        return bool(outcomes) and outcomes.isdisjoint(_BAD) and not self._troubles

    def _verdict(self) -> str:
        if not self._finished:
            return "The check did not finish."
        if not (self._results or self._troubles):
            return "FAILED: no test was selected."
        verdict = "Nothing failed." if self.succeeded else "FAILED."
        if self._facts.get("GPU") == "":
            verdict += " There is NO GPU, so no kernel ran: the tests went only up to the launches."
        return verdict

    def _summary(self) -> list[str]:
        files: dict[str, Counter[str]] = defaultdict(Counter)
        for test, result in self._results.items():
            files[test.partition("::")[0]][result.outcome] += 1
        files["all"] = sum(files.values(), Counter())
        columns = [outcome for outcome in (*_GOOD, *_BAD) if files["all"][outcome]]
        facts = self._facts | {"Time": f"{time.monotonic() - self._start:.0f} s"}
        return [
            "# cubinet's GPU check\n",
            f"{self._verdict()}\n",
            *(f"- {name}: {value or 'none'}" for name, value in facts.items()),
            "",
            _row("Tests", *columns),
            _row("---", *["--:"] * len(columns)),
            *(_row(file, *(n[outcome] or "" for outcome in columns)) for file, n in files.items()),
            "",
        ]

    def _failures(self) -> dict[str, str]:
        return self._troubles | {
            f"{result.outcome}: {test}": result.text
            for test, result in self._results.items()
            if result.outcome not in (*_GOOD, "not run")
        }

    def _write(self) -> None:
        lines = self._summary()
        for what, text in self._failures().items():
            lines += [f"## {what}\n", "````", _shortened(text.strip()), "````\n"]
        lines += ["## Every test\n", _row("Test", "Outcome", "Seconds"), _row("---", "---", "--:")]
        for test, result in self._results.items():
            reason = f": {result.text}" if result.outcome == "skipped" else ""
            lines.append(_row(f"`{test}`", result.outcome + reason, f"{result.seconds:.1f}"))
        partial = self._path.with_name(f"{self._path.name}.partial")
        partial.write_text("\n".join(lines) + "\n", "utf-8", "replace")
        partial.replace(self._path)


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _shortened(text: str) -> str:
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:half]}\n[...]\n{text[-half:]}"
