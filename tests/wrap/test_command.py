"""Reading the commands of a build."""

import subprocess

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cubinet.wrap import command
from cubinet.wrap.command import DeclinedError, Named


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text(alphabet="ab \t'\"\\$`*[]{,}~#=;(", max_size=8))
@example('"a\\$"')
def test_words_are_the_shells_or_the_command_is_declined(tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp()
    try:
        job = command.read(f"g++ -c a.cpp -o a.o x{text}", str(folder), {})
    except DeclinedError:
        return
    if job:
        said = subprocess.run(
            ["sh", "-c", rf"printf '%s\0' x{text}"], cwd=folder, capture_output=True
        )
        assert job.flags == said.stdout.decode().split("\0")[:-1]


@pytest.mark.parametrize(
    "text",
    [
        "nvcc -c k.cu -o k.o -Ia -Ib -isystem c -MD -MF k.d -ccbin g++ -t4 -DX=1",
        "ccache nvcc -I=a,b -isystem=c -MMD -MF=k.d -ccbin=g++ -t 4 -D X=1 -o=k.o -x cu k.cu -c",
        "nvcc --compile k.cu --output-file k.o --include-path a --include-path=b --threads=4 "
        "--system-include c --generate-dependencies-with-compile --dependency-output k.d "
        "--compiler-bindir g++ --define-macro X=1",
    ],
)
def test_each_spelling_of_nvcc(text):
    job = command.read(text, "/nowhere", {})
    assert job.flags == [Named("-I", "a"), Named("-I", "b"), Named("-isystem", "c"), "-DX=1"]
    assert (job.source, job.output, job.language) == ("k.cu", "k.o", "cu")
    assert (job.dependency_file, job.host_compiler, job.threads) == ("k.d", "g++", 4)


@pytest.mark.parametrize(
    "text", ["g++ -shared a.o -o m.so", "python -c 'a.c b'", "nvcc -dlink a.o"]
)
def test_other_commands_are_no_compiles(text):
    assert command.read(text, "/nowhere", {}) is None


@pytest.mark.parametrize(
    "text, reason",
    [
        ("g++ -c a.cpp b.cpp -o a.o", "several sources"),
        ("g++ -c a.cpp", "does not name"),
        ("g++ -c a.cpp -o", "needs a value"),
        ("g++ -c a.cpp -o a.o -I=/usr", "-I =/usr"),
        ("g++ -c a.cpp -o a.o @self", "more than 16 response files"),
        ("A=1 g++ -c a.cpp -o a.o", "plain run"),
        ("g++ -c a.cpp -o a.o && g++ -c b.cpp -o b.o", "plain run"),
        ("g++ -c a.cpp -o a.o s*", "plain run"),
        ("nvcc -c k.cu -o k.o -arch=native", "-arch=native"),
        ("nvcc -c k.cu -o k.o --keep", "--keep"),
    ],
)
def test_the_reason_for_declining(tmp_path, text, reason):
    (tmp_path / "self").write_text("@self")
    with pytest.raises(DeclinedError, match=reason):
        command.read(text, str(tmp_path), {})


def test_the_linker_folder_of_condas_python_is_no_part_of_a_compile(tmp_path):
    (tmp_path / "ld").touch()
    text = f"gcc -B {tmp_path} -Wl,--sysroot=/ -c a.c -o a.o"
    assert command.read(text, "/", {}).flags == []
    (tmp_path / "as").touch()
    assert command.read(text, "/", {}).flags == ["-B", str(tmp_path)]
