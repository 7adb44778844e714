"""Does the compiles that ninja has started, and those that it will start, in runs of Bazel."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from subprocess import Popen

from cubinet import budget, settings
from cubinet.notice import say
from cubinet.provision import parts
from cubinet.provision.lockfile import builtin_locks
from cubinet.report import summary
from cubinet.wrap import command, translate
from cubinet.wrap.batch import Batch, Outputs, launch
from cubinet.wrap.command import Compile, DeclinedError
from cubinet.wrap.deliver import deliver
from cubinet.wrap.ninja import Ninja
from cubinet.wrap.record import Record
from cubinet.wrap.tally import Tally
from cubinet.wrap.tracer import Process, Tracer, still_running
from cubinet.wrap.translate import Target, Translator
from cubinet.wrap.workspace import Workspace

# How long a run of Bazel waits for ninja's other commands, which may be generating headers.
_PATIENCE_SECONDS = 1


@dataclass
class _Run:
    """What is known of one ninja's compiles."""

    ninja: Ninja
    translator: Translator
    coming: dict[str, None] | None = None
    """The commands that it has not started yet, once they are listed."""
    targets: dict[str, tuple[int, Compile, Target]] = field(default_factory=dict)
    """By command, with the disk's version at the time."""
    outputs: dict[str, Outputs] = field(default_factory=dict)
    """By the target's fingerprint."""
    doubted: set[int] = field(default_factory=set)
    """The commands that failed in Bazel and run as they are. Each may yet end the build."""


@dataclass(eq=False)
class _Waiting:
    process: Process
    run: _Run
    job: Compile
    since: float
    target: Target | None = None

    @property
    def is_due(self) -> bool:
        """Whether it is new, or Bazel is done with it."""
        return not self.target or self.target.fingerprint in self.run.outputs


class Compiles:
    def __init__(
        self, tally: Tally, record: Record, tracer: Tracer, stops: Callable[[], bool]
    ) -> None:
        """`stops` tells whether a signal is waiting."""
        self._tally, self._record, self._tracer, self._stops = tally, record, tracer, stops
        self._workspace, self._disk = Workspace(), translate.new_disk()
        settings.fix_paths()
        os.chdir(self._workspace.root)
        self._runs: dict[int, _Run] = {}
        self._waiting: list[_Waiting] = []
        # The first batch has no compile. It gets Bazel ready while the build prepares its commands.
        self._workspace.write([])
        self._batch: Batch | None = Batch(self._workspace, 0)
        self._stopper: Popen[bytes] | None = None
        self._building: dict[str, tuple[_Run, Target]] = {}
        """The targets that the batch has yet to finish, in ninja's order."""
        self._holders: dict[str, tuple[_Run, Target]] = {}
        """Whose outputs the output base has under each name."""

    def add(self, process: Process, ninja: Ninja, job: Compile) -> None:
        if id(ninja) not in self._runs:
            self._runs[id(ninja)] = _Run(ninja, Translator(self._disk))
        run = self._runs[id(ninja)]
        run.doubted = still_running(run.doubted)
        (run.coming or {}).pop(process.words[-1], None)
        self._waiting.append(_Waiting(process, run, job, time.monotonic()))

    @property
    def needs_polling(self) -> bool:
        """No signal tells of Bazel's progress."""
        return bool(self._batch or self._waiting)

    def advance(self) -> None:
        if self._batch:
            self._collect(self._batch)
        if due := [waiting for waiting in self._waiting if waiting.is_due]:
            # An object must be that of the files as they are when ninja gets it.
            self._disk.refresh()
        for waiting in due:
            try:
                waiting.target = self._target(waiting.run, waiting.process.words[-1], waiting.job)
                if waiting.is_due:
                    self._answer(waiting, waiting.target)
            except DeclinedError as reason:
                self._decline(waiting, reason)
        if not self._waiting:
            return
        first = self._waiting[0]
        if first.run.coming is None and first.run.ninja.is_idle():
            self._look_ahead(first)
        is_overdue = time.monotonic() - first.since > _PATIENCE_SECONDS
        if not self._batch and (first.run.coming is not None or is_overdue):
            self._start(first)

    def abandon(self, reason: str = "") -> None:
        """Lets the waiting commands run as they are, and tells Bazel to stop."""
        for waiting in list(self._waiting):
            self._decline(waiting, reason)
        if self._batch:
            self._batch.cancel()

    def is_busy(self) -> bool:
        if self._batch:
            self._collect(self._batch)
        return bool(self._batch or (self._stopper and self._stopper.poll() is None))

    def wind_up(self) -> None:
        """After a whole build Bazel is about to end by itself, and must record what it did."""
        if self._waiting or self._building or not self._has_compiled:
            self.abandon()

    def stop_the_server(self) -> None:
        """The launcher would first install a Bazel that is absent."""
        if settings.bazel_real() or parts.location(builtin_locks()["bazel"]).exists():
            self._stopper = launch(self._workspace, "shutdown")

    def summary(self) -> Iterator[str]:
        """Records the build, and gives its hits and misses."""
        if build := self._record.finish():
            yield summary.render(build).removeprefix("cubinet: ")

    @property
    def _has_compiled(self) -> bool:
        """Whether any batch had a compile."""
        return bool(self._holders)

    def _target(self, run: _Run, text: str, job: Compile) -> Target:
        version, known, target = run.targets.get(text, (None, None, None))
        if not target or (version, known) != (self._disk.version, job):
            version, target = self._disk.version, run.translator.target(job)
            run.targets[text] = version, job, target
        return target

    def _answer(self, waiting: _Waiting, target: Target) -> None:
        if not (outputs := waiting.run.outputs[target.fingerprint]):
            waiting.run.doubted.add(waiting.process.pid)
            raise DeclinedError(f"failed in Bazel, whose output is in {self._workspace.log}")
        try:
            self._tracer.skip(waiting.process, deliver(waiting.job, target, outputs))
        except OSError as error:
            raise DeclinedError(f"could not be given its object: {error.strerror}") from None
        self._tally.taken += 1
        self._release(waiting)

    def _decline(self, waiting: _Waiting, reason: object) -> None:
        if reason:
            self._tally.decline(reason, [waiting.job.source])
        self._release(waiting)

    def _release(self, waiting: _Waiting) -> None:
        self._waiting.remove(waiting)
        waiting.run.targets.pop(waiting.process.words[-1], None)
        waiting.run.ninja.others.add(waiting.process.pid)
        self._tracer.release(waiting.process)

    def _look_ahead(self, first: _Waiting) -> None:
        """Lists the commands to come, and translates them while Bazel may still be starting."""
        run = first.run
        asked = {waiting.process.words[-1] for waiting in self._waiting if waiting.run is run}
        run.coming = dict.fromkeys(text for text in run.ninja.coming() if text not in asked)
        self._ahead(run, first.process)

    def _start(self, first: _Waiting) -> None:
        run = first.run
        targets = [each.target for each in self._waiting if each.run is run and each.target]
        targets += self._ahead(run, first.process)
        if self._stops():
            return
        wanted = {t.fingerprint: t for t in targets if t.fingerprint not in run.outputs}
        for target in self._workspace.write(wanted.values()):
            del wanted[target.fingerprint]
        self._building = {target.name: (run, target) for target in wanted.values()}
        for name in self._building.keys() & self._holders.keys():
            holder, replaced = self._holders[name]
            holder.outputs.pop(replaced.fingerprint, None)
        self._holders |= self._building
        threads = {job.threads for _, job, _ in run.targets.values()}
        limit = 0 if 0 in threads else run.ninja.jobs * max(threads)
        say(f"building {len(wanted)} compile{'s' * (len(wanted) != 1)} in Bazel")
        self._batch = Batch(self._workspace, limit if limit < budget.cpus() else 0)

    def _ahead(self, run: _Run, sample: Process) -> list[Target]:
        """The targets of the commands to come, up to one that failed, where ninja may stop.

        Each is checked again when ninja starts it.
        """
        targets: list[Target] = []
        for text in list(run.coming or ()):
            if self._stops() or run.doubted:
                break
            try:
                if job := command.read(text, sample.folder, sample.environment):
                    target = self._target(run, text, job)
                    if run.outputs.get(target.fingerprint) == {}:
                        break
                    targets.append(target)
            except DeclinedError:
                # Its source may not be generated yet.
                continue
        return targets

    def _builds_beyond(self, name: str) -> bool:
        """Whether Bazel has work left that ninja would ask for only after this target."""
        names = list(self._building)
        asked = {waiting.target.name for waiting in self._waiting if waiting.target}
        return not asked.issuperset(names[names.index(name) + 1 :])

    def _collect(self, batch: Batch) -> None:
        ended = not batch.is_running()
        for line in batch.news():
            say(line)
        for name, outputs in batch.finished():
            if name in self._building:
                is_in_vain = not outputs and self._builds_beyond(name)
                run, target = self._building.pop(name)
                run.outputs[target.fingerprint] = outputs
                if is_in_vain:
                    self._building = {}
                    batch.cancel()
        if not ended:
            return
        for run, target in self._building.values():
            run.outputs[target.fingerprint] = {}
        if self._building and batch.first_error:
            say(f"warning: {batch.first_error}")
        self._batch, self._building = None, {}
        batch.close()
        if self._has_compiled:
            self._record.add(self._workspace, batch.started)
