import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from cubinet.provision import parts
from cubinet.vendors.cuda.compile import front

LINES = ["int a;", "", '# 7 "k.cu"', "#pragma unroll", 'f("\\n#if 0\\n#endif");', "at __LINE__"]
OPENINGS = ["#if 0", "#if 1", "#ifdef A", "#if 0 + 1", "#if 0\n#else", "#if 0\n#elif 1"]
TEXTS = st.recursive(
    st.sampled_from(LINES),
    lambda inner: (
        st.lists(inner, max_size=4).map("\n".join)
        | st.builds("{}\n{}\n#endif".format, st.sampled_from(OPENINGS), inner)
    ),
)


def tokens(text):
    folder, lock = parts.builtin("gcc-13")
    command = [folder / lock.facts["cxx"], "-E", "-P", "-xc++", "-"]
    return subprocess.run(command, input=text, capture_output=True, check=True).stdout.split()


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(TEXTS)
def test_the_host_compiler_reads_the_same(text):
    whole = f"\n{text}\nend __LINE__\n".encode()
    assert tokens(front.without_device_code(whole)) == tokens(whole)


def test_a_body_leaves_only_its_lines():
    text = b"void k();\n#if 0\n# 7\n{ body(); }\n#endif\nint b;\n"
    assert front.without_device_code(text) == b"void k();\n\n\n\n\nint b;\n"
