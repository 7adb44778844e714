"""Times the summary that ends a build: `python benchmarks/summary.py [ACTIONS...]`.

It builds //kernels:all once. For a larger size it repeats that build's log, with each copy in a
package of its own, and times `Recording` on the result.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cubinet import settings
from cubinet.report import execlog

ROOT = Path(__file__).resolve().parents[1]
TIMED = """
import os, resource, sys, time
from pathlib import Path
import cubinet.provision.parts  # The launcher has it already.
start = time.perf_counter()
from cubinet.report.recording import Recording
log, events = sys.argv[1:]
flags = [f"--execution_log_compact_file={log}", f"--build_event_json_file={events}"]
recording = Recording.start(Path(log).parent, ["build", *flags])
os.utime(log), os.utime(events)
summary = recording.finish(0).splitlines()[0].rpartition(", in ")[0]
megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
print(f"{time.perf_counter() - start:7.3f} s {megabytes:5} MiB  {summary}")
"""


def build(scratch):
    flags = [
        f"--symlink_prefix={scratch}/bazel-",
        f"--execution_log_compact_file={scratch}/log",
        f"--build_event_json_file={scratch}/events",
    ]
    bazel = [ROOT / "tools/bazel", f"--output_base={scratch}/output"]
    subprocess.run([*bazel, "build", "//kernels:all", "--cuda_archs=9.0a", *flags], check=True)
    subprocess.run([*bazel, "shutdown"], check=True)


def renamed(message, copy, shared):
    """A copy of a log entry in package `k<copy>`, with the ids that the copy uses."""
    result = type(message)()
    # The name keeps its length, so the encoding stays valid.
    result.ParseFromString(message.SerializeToString().replace(b"kernels", b"k%06d" % copy))

    def moved(number):
        return number if not number or number in shared else number + copy * 10_000

    result.id = moved(result.id)
    if result.HasField("set"):
        result.set.sets[:] = list(map(moved, result.set.sets))
        result.set.files[:] = list(map(moved, result.set.files))
    if result.HasField("spawn"):
        result.spawn.inputs = moved(result.spawn.inputs)
        result.spawn.tools = moved(result.spawn.tools)
        for output in result.spawn.outputs:
            output.id = moved(output.id)
    return result


def repeat(scratch, actions):
    """Writes the logs of a build of about so many actions, and of one that then does nothing."""
    part, entry_type = execlog.decoder()
    from google.protobuf import proto

    found = execlog.entries(scratch / "log")
    entries = [entry_type(id=number, **{kind: message}) for kind, number, message in found]
    shared = {e.id for e in entries if e.directory.path.startswith("external/")}
    copies = max(actions // sum(entry.spawn.label.startswith("//kernels") for entry in entries), 1)
    folder = scratch / str(actions)
    output = folder / "bazel-out/k8-fastbuild/bin"
    output.mkdir(parents=True)
    wheels = []
    with open(folder / "full", "wb") as log:
        for copy in range(copies):
            for file in (scratch / "bazel-bin").glob("kernels/**/*"):
                if file.suffix in (".record", ".recipe", ".whl"):
                    name = str(file.relative_to(scratch / "bazel-bin"))
                    link = output / name.replace("kernels", f"k{copy:06}")
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(file.resolve())
                    wheels += [{"name": str(link.relative_to(folder))}] * (file.suffix == ".whl")
            for entry in entries:
                if not (copy and entry.id in shared):
                    proto.serialize_length_prefixed(renamed(entry, copy, shared), log)
    (folder / "idle").touch()
    subprocess.run([part / "bin/zstd", "-q", folder / "full", folder / "idle"], check=True)
    events = [
        {"id": {"workspace": {}}, "workspaceInfo": {"localExecRoot": str(folder)}},
        {"id": {"namedSet": {}}, "namedSetOfFiles": {"files": wheels}},
    ]
    lines = (json.dumps(event, separators=(",", ":")) + "\n" for event in events)
    (folder / "events").write_text("".join(lines))
    return folder


def measure(scratch, sizes):
    cache = scratch / "cache"
    cache.mkdir()
    (cache / "parts").symlink_to(settings.cache_dir() / "parts")
    runs = [(scratch / "log", scratch / "events")] * 5
    for folder in (repeat(scratch, size) for size in sizes):
        runs += [(folder / log, folder / "events") for log in ("full.zst", "idle.zst")]
    for files in runs:
        environment = os.environ | {"CUBINET_CACHE_DIR": str(cache)}
        subprocess.run([sys.executable, "-c", TIMED, *files], env=environment, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        build(Path(name))
        measure(Path(name), [int(size) for size in sys.argv[1:]] or [1_000, 10_000, 100_000])
