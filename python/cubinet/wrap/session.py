"""Runs the wrapped command, and decides of each program that it starts whether to step in."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cubinet.bazel.process import ENDING
from cubinet.notice import say
from cubinet.wrap import command, ninja
from cubinet.wrap.command import DeclinedError
from cubinet.wrap.tally import Tally
from cubinet.wrap.tracer import Process, Tracer

if TYPE_CHECKING:
    from cubinet.wrap.compiles import Compiles

_FROM_THE_TERMINAL = 0x80
_POLL_SECONDS = 0.02
_GRACE_SECONDS = 10
# A command that lasts this long is taken to be preparing compiles, and Bazel starts meanwhile.
_HEAD_START_SECONDS = 0.5


def run(words: Sequence[str]) -> int:
    """Gives the command's exit code."""
    session = _Session(words)
    try:
        return session.run()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, [])


class _Session:
    def __init__(self, words: Sequence[str]) -> None:
        self._folder, self._started = Path.cwd(), time.time()
        self._tracer, self._tally = Tracer(words), Tally()
        self._signals = {n for n in ENDING if signal.getsignal(n) != signal.SIG_IGN}
        signal.pthread_sigmask(signal.SIG_BLOCK, {*self._signals, signal.SIGCHLD})
        self._ninjas: dict[int, ninja.Ninja] = {}
        self._compiles: Compiles | None = None
        self._obstacle = ""
        """Why no further compile is taken."""
        self._cancelled = False

    def run(self) -> int:
        tracer = self._tracer
        if tracer.refusal:
            say(f"warning: nothing is cached, since this system refuses ptrace: {tracer.refusal}")
        head_start = time.monotonic() + _HEAD_START_SECONDS
        self._serve(lambda: tracer.status is None and time.monotonic() < head_start)
        if tracer.status is None and not (tracer.refusal or self._obstacle):
            self._guarded(self._begin)
        self._serve(lambda: tracer.status is None)
        self._obstacle = self._obstacle or "started after the wrapped command had ended"
        if self._compiles:
            self._guarded(partial(self._wind_up, self._compiles))
        deadline = time.monotonic() + _GRACE_SECONDS * self._cancelled
        self._serve(lambda: bool(tracer.alive) and time.monotonic() < deadline)
        for text in self._summary():
            say(text)
        return tracer.status or 0

    def _wind_up(self, compiles: Compiles) -> None:
        compiles.wind_up()
        self._serve(compiles.is_busy)
        if self._cancelled:
            compiles.stop_the_server()
            self._serve(compiles.is_busy)

    def _serve(self, goes_on: Callable[[], bool]) -> None:
        # The first round does not wait, since a child's signal may have come before it was blocked.
        seconds = 0.0
        while goes_on():
            got = signal.sigtimedwait({*self._signals, signal.SIGCHLD}, seconds)
            if got and got.si_signo != signal.SIGCHLD:
                self._cancel(got.si_signo, got.si_code == _FROM_THE_TERMINAL)
            for process in self._tracer.poll():
                self._guarded(self._consider, process)
            if self._compiles and not self._obstacle:
                self._guarded(self._compiles.advance)
            is_busy = self._compiles and self._compiles.needs_polling
            seconds = _POLL_SECONDS if is_busy else _HEAD_START_SECONDS

    def _guarded(self, work: Callable[..., object], *process: Process) -> None:
        """Whatever goes wrong on our side, the build goes on as it would have."""
        try:
            work(*process)
        except Exception as error:
            self._obstacle = f"came after an error in cubinet: {type(error).__name__}: {error}"
            if self._compiles:
                self._compiles.abandon(self._obstacle)
            for own in process:
                self._tally.decline(self._obstacle, own.words[-1].split())
                self._tracer.release(own)

    def _cancel(self, number: int, is_from_the_terminal: bool) -> None:
        self._cancelled, self._obstacle = True, "was interrupted"
        # The stopped ones are ninja's commands, whose process groups the terminal does not reach.
        self._tracer.send(number, only_the_stopped=is_from_the_terminal)
        if self._compiles:
            self._compiles.abandon()

    def _consider(self, process: Process) -> None:
        parent = self._ninjas.get(process.parent)
        self._ninjas.pop(process.pid, None)
        if ninja.is_a_check(process):
            self._tracer.release(process)
        elif ninja.is_ninja(process):
            self._ninjas[process.pid] = ninja.Ninja(process)
            self._tracer.follow(process)
        elif parent and (text := ninja.command_of(process)):
            self._consider_command(process, parent, text)
        elif command.is_compile(process.words) and command.is_compiler(process.words[0]):
            self._tally.decline("was not started by ninja", process.words)
            self._tracer.release(process)
        else:
            self._tracer.follow(process)

    def _consider_command(self, process: Process, parent: ninja.Ninja, text: str) -> None:
        try:
            if job := command.read(text, process.folder, process.environment):
                if self._obstacle:
                    raise DeclinedError(self._obstacle)
                self._begin().add(process, parent, job)
                return
        except DeclinedError as reason:
            self._tally.decline(reason, text.split())
        else:
            if ninja.may_start_ninja(text):
                parent.others.add(process.pid)
                return self._tracer.follow(process)
        parent.others.add(process.pid)
        self._tracer.release(process)

    def _begin(self) -> Compiles:
        # Imported here so that a build with nothing to do is not slowed.
        from cubinet.wrap.compiles import Compiles
        from cubinet.wrap.record import Record

        def stops() -> bool:
            return not self._signals.isdisjoint(signal.sigpending())

        if not self._compiles:
            record = Record(self._folder, self._started)
            self._compiles = Compiles(self._tally, record, self._tracer, stops)
        return self._compiles

    def _summary(self) -> Iterator[str]:
        if self._compiles:
            try:
                yield from self._compiles.summary()
            except Exception as error:
                yield f"this build is not recorded: {error}"
        if not (self._cancelled or self._tracer.refusal):
            yield self._tally.render()
