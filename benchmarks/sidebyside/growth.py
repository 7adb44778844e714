"""What cubinet's own machinery needs: analysis time, Bazel's heap, and the packer's memory."""

from __future__ import annotations

import json
import re
import statistics
from pathlib import Path
from typing import Any

from benchmarks.sidebyside import toolchain
from benchmarks.sidebyside.contenders import Cubinet
from benchmarks.sidebyside.corpus import Corpus
from benchmarks.sidebyside.measure import Command, measure

_PEAK = """
import runpy, sys
try:
    runpy.run_path(sys.argv.pop(1), run_name="__main__")
finally:
    print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def of_corpus(ours: Cubinet, repeats: int) -> dict[str, Any]:
    """`ours` has the corpus in its cache."""
    options = ours.options({"jit_cache": ours.corpus.gencodes})
    figures = _analysis(ours, options, repeats)
    ours.bazel("build", "--remote_download_outputs=all", *options).run()
    (wheel, *_) = ours.built("jit_cache")
    return figures | {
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
        figures = _analysis(ours, [target], repeats)
    finally:
        ours.stop()
    return figures | {"actions": {n: int(c) for n, c in re.findall(r"(Cuda\w+): (\d+)", summary)}}


def _analysis(ours: Cubinet, options: list[str], repeats: int) -> dict[str, Any]:
    """Each time on a new server."""
    samples = []
    for _ in range(repeats):
        ours.stop()
        samples.append(measure(ours.bazel("build", "--nobuild", *options), ours.cache)[0])
    heap = re.findall(r"(\d+)MB", ours.bazel("info", "used-heap-size-after-gc").run())[-1]
    return {
        "analysis_seconds": statistics.median(sample.seconds for sample in samples),
        "heap_bytes": int(heap) * 10**6,
        "peak_bytes": max(sample.peak_bytes for sample in samples),
    }


def _packer_bytes(ours: Cubinet, options: list[str]) -> int:
    """Runs the action that packs the fat wheel once more, by itself."""
    query = 'outputs(".*/wheels/jit_cache", //:wheels)'
    flags = ["--output=jsonproto", "--include_param_files", *options[1:]]
    text = ours.bazel("aquery", query, *flags).run()
    (action,) = json.JSONDecoder().raw_decode(text, text.index("\n{\n") + 1)[0]["actions"]
    python, *words = action["arguments"]
    words = [word for word in words if not word.endswith(".params")]
    at = next(at for at, word in enumerate(words) if word.endswith("_steps.zip"))
    lines = [line for file in action.get("paramFiles", []) for line in file["arguments"]]
    lines.append(json.dumps({"output": str(ours.runner / "repacked")}))
    (listing := ours.runner / "arguments").write_text("\n".join(lines))
    environment = {pair["key"]: pair["value"] for pair in action["environmentVariables"]}
    root = Path(ours.bazel("info", "execution_root").run().split()[-1])
    command = [root / python, *words[:at], "-c", _PEAK, *words[at:], f"@{listing}"]
    return int(Command(command, root, environment).run()) * 1024
