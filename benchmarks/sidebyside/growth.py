"""What cubinet's own machinery needs: analysis time, Bazel's heap, and the packer's memory."""

from __future__ import annotations

import json
import re
import statistics
import time
from pathlib import Path
from typing import Any

from benchmarks.sidebyside import toolchain
from benchmarks.sidebyside.contenders import Cubinet
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.measure import Command

_PEAK = """
import runpy, sys
runpy.run_module(sys.argv.pop(1), run_name="__main__")
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def of_corpus(ours: Cubinet, repeats: int) -> dict[str, Any]:
    """`ours` has the corpus in its cache."""
    options = ours.options({"jit_cache": ours.corpus.gencodes})
    seconds = []
    for _ in range(repeats):
        ours.new_runner()
        seconds.append(_seconds(ours.bazel("build", "--nobuild", *options)))
    ours.new_runner()
    ours.bazel("build", "--remote_download_outputs=all", *options).run()
    (wheel, *_) = ours.built("jit_cache")
    return {
        "analysis_seconds": statistics.median(seconds),
        "heap_bytes": _heap(ours, "used-heap-size-after-gc"),
        "wheel_bytes": wheel.stat().st_size,
        "packer_bytes": _packer_bytes(ours, options),
    }


def of_flashinfer(folder: Path, repeats: int) -> dict[str, Any]:
    """The whole graph of examples/flashinfer, with its targets already generated."""
    ours = Cubinet(folder, Corpus(toolchain.EXAMPLE, [], "", "", "", ""))
    ours.environment["CUBINET_CACHE_DIR"] = str(toolchain.new_store(ours.runner / "store"))
    target = "//jit_cache:wheels"
    try:
        summary = ours.bazel("aquery", "--output=summary", f"deps({target})").run()
        seconds = []
        for _ in range(repeats):
            ours.stop()
            seconds.append(_seconds(ours.bazel("build", "--nobuild", target)))
        heap = _heap(ours, "peak-heap-size")
    finally:
        ours.stop()
    actions = {name: int(count) for name, count in re.findall(r"(Cuda\w+): (\d+)", summary)}
    return {"analysis_seconds": statistics.median(seconds), "heap_bytes": heap, "actions": actions}


def _seconds(command: Command) -> float:
    start = time.monotonic()
    command.run()
    return time.monotonic() - start


def _heap(ours: Cubinet, key: str) -> int:
    return int(re.findall(r"(\d+)MB", ours.bazel("info", key).run())[-1]) * 10**6


def _packer_bytes(ours: Cubinet, options: list[str]) -> int:
    """Runs the action that packs the fat wheel once more, by itself."""
    query = 'outputs(".*/wheels/jit_cache", //:wheels)'
    flags = ["--output=jsonproto", "--include_param_files", *options[1:]]
    text = ours.bazel("aquery", query, *flags).run()
    (action,) = json.JSONDecoder().raw_decode(text, text.index("\n{\n") + 1)[0]["actions"]
    python, *words = action["arguments"]
    at = words.index("-m")
    lines = [line for file in action.get("paramFiles", []) for line in file["arguments"]]
    lines += [word for word in words[at + 2 :] if not word.endswith(".params")]
    lines.append(json.dumps({"output": str(ours.runner / "repacked")}))
    (listing := ours.runner / "arguments").write_text("\n".join(lines))
    environment = {pair["key"]: pair["value"] for pair in action["environmentVariables"]}
    root = Path(ours.bazel("info", "execution_root").run().split()[-1])
    command = [root / python, *words[:at], "-c", _PEAK, words[at + 1], f"@{listing}"]
    return int(Command(command, root, environment).run()) * 1024
