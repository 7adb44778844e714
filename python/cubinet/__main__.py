import os
import runpy
import sys

if __package__:
    from cubinet.cli import main

    sys.exit(main())
# Python was given this folder, as a way to run a standalone library's copy without the library.
sys.argv.insert(1, "__main__")
runpy.run_path(os.path.join(os.path.dirname(__file__), "child.py"), run_name="__main__")
