import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

from cubinet.build.scanned import Layout, Scanned, content

PARTS = st.sampled_from(["a", "c++", "%2F", "\n", "a b", "é", "x" * 240])
PATHS = st.lists(PARTS, min_size=1, max_size=4).map("/".join)
LAYOUTS = st.builds(
    Layout,
    st.dictionaries(PATHS, st.binary(max_size=3).map(content), max_size=4),
    st.sets(PATHS, max_size=2),
    st.dictionaries(PATHS, PATHS, max_size=2),
)


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(LAYOUTS, LAYOUTS)
def test_any_paths_and_contents_come_back(whole, ambient):
    with tempfile.NamedTemporaryFile() as file:
        Scanned(whole, ambient).write(file.name)
        assert Scanned.read(file.name) == (whole, ambient)
