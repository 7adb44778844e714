import tempfile

from hypothesis import given, settings
from hypothesis import strategies as st

from cubinet.core import scanned

PARTS = st.sampled_from(["a", "c++", "%2F", "%", "a b", "é", "x" * 119, "x" * 240])


@settings(derandomize=True, max_examples=100, database=None, deadline=None)
@given(st.sets(st.lists(PARTS, min_size=1, max_size=4).map("/".join), max_size=5))
def test_any_paths_come_back(paths):
    with tempfile.TemporaryDirectory() as tree:
        layout = scanned.Layout(dict.fromkeys(paths, __file__), set(paths), {p: p for p in paths})
        layout.write(tree)
        read = scanned.Layout.read(tree)
        assert (list(read.files), read.folders, read.links) == (sorted(paths), paths, layout.links)
