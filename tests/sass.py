"""Machine code as cuobjdump shows it, and plain nvcc to compare it with."""

import re
import subprocess

from cubinet.provision import parts
from cubinet.vendors.cuda.graph import gencode_list

# Names that embed the module id or the architecture list, after their mangled length.
_UNSTABLE = re.compile(
    r"([1-9]\d)(?=_GLOBAL__N_|_INTERNAL_|(?:CUB|THRUST)_\d+_(?:SM|\d)|_V_\d+_SM)|(?<=__nv_static_)(\d+)_"
)


def cuobjdump(*arguments):
    tools = parts.builtin("disassembler")[0] / "bin"
    return subprocess.run(
        [tools / "cuobjdump", *arguments],
        env={"PATH": str(tools)},
        capture_output=True,
        text=True,
        check=True,
    ).stdout


def sass(path):
    """`{gencode: {function: instructions}}` for a cubin, an object or a module."""
    images = {}
    for image in re.split(r"code for (?=sm_)", cuobjdump("-sass", path))[1:]:
        functions = images.setdefault(image.split()[0], {})
        for function in image.split("Function : ")[1:]:
            lines = re.findall(r"^\s+/\*.*", function, re.MULTILINE)
            text = _stable("\n".join(" ".join(line.split()) for line in lines))
            name = _stable(function.split()[0])
            # Two sources may each have their own copy of a static function.
            functions[name] = "\n\n".join(sorted({text, *functions.get(name, text).split("\n\n")}))
    return {gencode: functions for gencode, functions in images.items() if functions}


def plain_nvcc(source, output, archs, flags, cwd=None, cuda="13.0", mode="-c"):
    """Compiles an object the usual way, in one run of nvcc."""
    toolkit, _ = parts.builtin(f"cuda-{cuda}")
    host, lock = parts.builtin("gcc-13")
    gencodes = [f"-gencode=arch={p},code={i}" for i, p in gencode_list.parse(archs).items()]
    command = [toolkit / "bin/nvcc", "-ccbin", host / lock.facts["cxx"], *gencodes]
    subprocess.run(
        [
            *command,
            *["--threads=2"] * (len(gencodes) > 1),
            "-Xcompiler=-fPIC",
            *flags,
            mode,
            source,
            "-o",
            output,
        ],
        cwd=cwd,
        env={"PATH": ""},
        check=True,
    )
    return output


def _stable(text):
    while match := _UNSTABLE.search(text):
        text = f"{text[: match.start()]}?{text[match.end() + int(match[1] or match[2]) :]}"
    return text
