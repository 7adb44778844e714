"""What a faulty cache adds to a build: `PYTHONPATH=tests python benchmarks/cache_faults.py`.

Each figure is one build of one small kernel that misses everywhere, on a running Bazel server.
"""

import sys
import tempfile
import time
from contextlib import closing

from bazel.runner import Runner
from bazel.servers import S3, Grpc, Http

SERVERS = {"http": Http, "grpc": Grpc, "s3": S3}
FAULTS = {
    "healthy": lambda proxy: None,
    "drops connections": lambda proxy: setattr(proxy, "state", "gone"),
    "silent": lambda proxy: setattr(proxy, "state", "silent"),
    "drops connections mid-build": lambda proxy: proxy.fail_soon("gone"),
    "silent mid-build": lambda proxy: proxy.fail_soon("silent"),
    "slow, 0.2 s": lambda proxy: setattr(proxy, "delay", 0.2),
}


def seconds(runner: Runner, environment: dict[str, str]) -> float:
    runner.reset(environment)
    start = time.monotonic()
    runner.build_wheels()
    return time.monotonic() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, closing(Runner(scratch)) as runner:
        seconds(runner, {})
        for name in sys.argv[1:] or SERVERS:
            print(f"no cache: {seconds(runner, {}):.1f} s", flush=True)
            for fault, inject in FAULTS.items():
                with closing(SERVERS[name]()) as server:
                    inject(server.proxy)
                    print(f"{name}, {fault}: {seconds(runner, server.writer):.1f} s", flush=True)


if __name__ == "__main__":
    main()
