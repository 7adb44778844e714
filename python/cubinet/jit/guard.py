"""`python -m cubinet.jit.guard PID COMMAND...` runs ninja for as long as its parent lives.

A worker that is killed cannot stop its compile or delete its scratch folder, the current one.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time


def main(parent: int, command: list[str]) -> int:
    # A server may ignore this signal, and then no exit status would reach ninja or the steps.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    ninja = subprocess.Popen(command)
    signal.signal(signal.SIGTERM, lambda *_: ninja.terminate())

    # A pipe from the parent would stay open in any process that it had forked.
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        ninja.terminate()

    threading.Thread(target=watch, daemon=True).start()
    status = ninja.wait()
    if os.getppid() != parent:
        shutil.rmtree(os.getcwd(), ignore_errors=True)
    return status


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
