"""On random trees of headers, preprocessing in the sandbox equals gcc's on the whole tree."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

from cubinet.build import arguments, sandbox
from cubinet.build.job import enter
from cubinet.build.scanned import Scanned
from cubinet.core.errors import CubinetError
from cubinet.vendors.cuda.compile import job, nvcc
from cubinet.wrap import command, translate
from differential import steps
from differential.draws import sizes

FOLDERS = ["src", "src/detail", "inc", "inc/tune", "inc/tune/deep", "lib/v1", "lib/v1/sub", "a b"]
NAMES = ["cfg.h", "x.h", "h100.h", "sm90.h", "t.tpp", "y z.h"]
STEPS = ["detail", "tune", "deep", "sub", "alias", "inc", "v1", "..", "..", ".", ""]
TREE = "external/vendor/include"
PRELUDE = """\
#define STR_(...) #__VA_ARGS__
#define STR(x) STR_(x)
#define CAT_(a, b) a##b
#define CAT(a, b) CAT_(a, b)
#define ID(x) x
#define ANGLED(x) <x>
#define HAS(x) __has_include(x)
#define ALIAS HAS
#define CALL(f, x) f(x)
"""
NOISE = [
    "#if 0\n#error can't use tune/*.h\n#endif",
    '#if 0\nan "open /* string\n#endif',
    "#if 0\n#include <tune/*.h>\n#endif",
    '/* it\'s\n#include "x.h"\n*/',
    '// #include "cfg.h" /*',
    '// continued \\\n#include "x.h"',
    'auto s = R"x(\n/* " )x";',
    'auto t = "/*";',
    "int n = 1'000; /* ' */",
    "/*/ still a comment\n/*/",
    "/**/",
    "#define UNUSED /* over\nlines */ 1",
]
SPELLINGS = {
    "folder": [
        *("-I{}", "-I {}", "-isystem {}", "-iquote{}", "-idirafter {}", "--include-directory={}"),
        *("--include-directory-after {}", "-Wp,-I{}", "-Xpreprocessor -I{}", "-Wp,-isystem,{}"),
        "-iprefix ./ -iwithprefixbefore {}",
    ],
    "file": ["-include {}", "--include {}", "--include={}", "-imacros {}", "-Wp,--include={}"],
    "macro": ["-D{}", "-D {}", "--define-macro={}", "-Wp,-D{}"],
}


def name(random, plain=False):
    way = random.choices(STEPS[:-1] if plain else STEPS, k=random.choice([0, 0, 0, 1, 2, 2, 3]))
    return "/".join([*way, random.choice(NAMES)]).lstrip("/")


def operand(random, number):
    """Lines that define macros, and the text after `#include` that uses them."""
    path, macro = name(random, plain=True), f"M{number}"
    stem = path.rpartition("/")[2].partition(".")[0]
    return random.choice(
        [
            *([("", f'"{name(random)}"'), ("", f"<{name(random)}>")] * 3),
            (f'#define {macro} "{path}"', macro),
            (f"#define {macro} <{path.replace(stem, 'GPU')}>", macro),
            (f"#define {macro} <{path.replace('tune', 'DIR')}>", f"ID({macro})"),
            (f"#define {macro} {path}", f"STR({macro})"),
            (f"#define {macro}_h100 <{path}>", f"CAT({macro}_, GPU)"),
            ("", f"ANGLED({path})"),
            ("", "STR(CAT(sm, ARCH).h)"),
            ("", "STR(CONFIG)"),
            (
                f"#if ARCH > 80\n#define {macro} <{path}>\n#else\n#define {macro} <x.h>\n#endif",
                macro,
            ),
        ]
    )


def body(random, path):
    lines = []
    for _ in range(random.randint(0, 3) + 2 * path.endswith(".cpp")):
        defines, text = operand(random, random.getrandbits(24))
        forms = ["__has_include({})", "HAS({})", "ALIAS({})", "CALL(HAS, {})"]
        probe = random.choice(forms if "//" not in text else forms[:1]).format(text)
        start = random.choice(["#", "#", " #  ", "%:", "/* a\n*/ # /**/ ", "#\\\n"])
        include = f"{start}include {text}"
        if random.random() < 0.15:
            probe, include = f"__has_include_next({text})", f"#include_next {text}"
        use = random.choice([include, include, include, "found"])
        lines += [random.choice(NOISE), defines, f"#if {probe}", use, "#else", "absent", "#endif"]
    guard = f"G{random.getrandbits(24)}"
    once = random.random() < 0.5
    head, tail = ("#pragma once", "") if once else (f"#ifndef {guard}\n#define {guard}", "#endif")
    text = "\n".join([head, f'"{path}"', *lines, tail, ""])
    return text.replace("\n", random.choice(["\n", "\n", "\r\n"]))


def write_tree(random):
    """Fills the current folder. Returns the declared headers, and the host compiler's flags."""
    paths = [f"{f}/{n}" for f in FOLDERS for n in NAMES if random.random() < 0.45]
    vendored = [f"{TREE}/{n}" for n in ["entry.h", *random.sample(NAMES, 2)]]
    for path in ["src/k.cpp", *paths, *vendored]:
        text = body(random, path)
        if path in vendored:
            # A tree may not look above itself.
            text = text.replace("..", ".")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text + "#include <entry.h>\n" * path.endswith(".cpp"), newline="")
    present = sorted({os.path.dirname(path) for path in paths})
    for folder in random.sample(present, min(2, len(present))):
        target = random.choice([f for f in present if not f"{folder}/".startswith(f"{f}/")] or [""])
        if target and not any(Path(target).rglob("alias")):
            os.symlink(os.path.relpath(target, folder), f"{folder}/alias")
        if not os.path.lexists(link := f"{folder}/{random.choice(NAMES)}"):
            os.symlink(os.path.relpath(random.choice(paths), folder), link)
    Path("prelude.h").write_text(PRELUDE)
    flags = ["-include prelude.h"]
    for macro in ["GPU=h100", "ARCH=90", "DIR=tune", f"CONFIG={random.choice(NAMES[:-1])}"]:
        flags.append(random.choice(SPELLINGS["macro"]).format(macro))
    for folder in random.sample([*FOLDERS[:-1], "src/detail/..", "src/alias", TREE], 4):
        flags.append(random.choice(SPELLINGS["folder"]).format(folder))
    if paths and " " not in (forced := random.choice(paths)) and random.random() < 0.3:
        flags.append(random.choice(SPELLINGS["file"][:-1]).format(forced))
    walked = (os.walk(top, followlinks=True) for top in ("src", "inc", "lib", "a b"))
    declared = [f"{at}/{file}" for walk in walked for at, _, files in walk for file in files]
    return ["prelude.h", *declared], [*flags, f"-isystem {TREE}"]


@sizes(quick=60, full=1500)
def test_the_sandbox_preprocesses_as_the_whole_tree(draws, tmp_path, monkeypatch):
    compared = kept = declared = 0
    for number, random in draws:
        root = tmp_path / str(number)
        (root / "checkout").mkdir(parents=True)
        monkeypatch.chdir(root / "checkout")
        headers, flags = write_tree(random)
        gcc = [steps.plain_gcc(), "-std=c++17", "-iquote.", *" ".join(flags).split()]
        plain = subprocess.run([*gcc, "-E", "-P", "src/k.cpp"], capture_output=True, text=True)
        if not plain.returncode:
            try:
                fields, file = steps.scanned(root, "src/k.cpp", headers, [TREE], host_copts=flags)
                layout = Scanned.read(file).whole
                with enter(arguments.typed(job.CudaArguments, fields), "host", layout) as work:
                    job.read_source(work, [*job.reader(work), "-E", "-P"])
                    ours = Path(work.sandbox / nvcc.OBJECT).read_text()
            except CubinetError as error:
                raise AssertionError(f"{root}: {flags}: {error}") from None
            assert ours.split() == plain.stdout.split(), f"{root}: {flags}"
            compared += 1
            kept += len(layout.files)
            declared += len(headers)
        shutil.rmtree(root)
    print(f"compared {compared}, and kept {kept} of {declared} headers")
    assert compared > number / 2
    assert kept < 0.8 * declared


@sizes(quick=60, full=1000)
def test_a_wrapped_compile_preprocesses_as_its_command(draws, tmp_path, monkeypatch):
    """Only some spellings of a folder are taken, and the others must be declined."""
    monkeypatch.chdir(tmp_path)
    compared, translator = 0, translate.Translator(translate.new_disk())
    for number, random in draws:
        (root := tmp_path / str(number)).mkdir()
        with monkeypatch.context() as inside:
            inside.chdir(root)
            if random.random() < 0.8:
                inside.setitem(SPELLINGS, "folder", SPELLINGS["folder"][:5])
                inside.setitem(SPELLINGS, "file", ["-include {}", "-imacros {}", ""])
            _, flags = write_tree(random)
        if random.random() < 0.5:
            (root / "setup.py").touch()
        gcc = [str(steps.plain_gcc()), "-std=c++17", *" ".join(flags).split()]
        plain = subprocess.run([*gcc, "-E", "-P", "src/k.cpp"], cwd=root, capture_output=True)
        text = shlex.join([*gcc, "-c", "src/k.cpp", "-o", "k.o"])
        try:
            target = translator.target(command.read(text, str(root), os.environ))
        except command.DeclinedError:
            target = None
        if target and not plain.returncode:
            with sandbox.enter({}, text, "") as folder:
                folder.lay_out(target.scanned.whole)
                ours = folder.run(
                    [gcc[0], *target.unit["copts"], "-w", "-E", "-P", target.unit["source"]]
                )
            assert ours.split() == plain.stdout.decode().split(), f"{root}: {flags}"
            compared += 1
        shutil.rmtree(root)
    print(f"compared {compared}")
    assert compared > number / 3
