"""`python bundle.py OUTPUT FILE...` packs the steps' files into one program, with their bytecode.

An action then has one input for all of them, and compiles no Python. This runs before the runner
exists, and so is the one step that does without it.
"""

import py_compile
import sys
import zipfile
from pathlib import Path, PurePath

_MAIN = "import sys\nfrom cubinet.build.runner import main\nsys.exit(main())\n"


def main(output: str, *files: str) -> None:
    sources = {"cubinet/" + file.rpartition("python/cubinet/")[2]: file for file in files}
    members = {f"{folder}/__init__.py": b"" for n in sources for folder in PurePath(n).parents[:-1]}
    members["__main__.py"] = _MAIN.encode()
    for name, file in sources.items():
        if name.endswith(".py"):
            unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
            py_compile.compile(file, output, name, doraise=True, invalidation_mode=unchecked)
            members.pop(name, None)
            name, file = f"{name}c", output
        members[name] = Path(file).read_bytes()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in sorted(members.items()):
            archive.writestr(zipfile.ZipInfo(name), data)


if __name__ == "__main__":
    main(*sys.argv[1:])
