import pytest

from cubinet.pack.project import Project

PINNED = f"cubinet @ https://example.com/cubinet-1-py3-none-any.whl#sha256={'0' * 64}"


@pytest.mark.parametrize("requires", [[], ["numpy>=2"], [PINNED, "numpy>=2"]])
def test_a_library_requires_only_what_its_author_wrote(requires):
    core = "Metadata-Version: 2.4\nName: lib\nVersion: 1\n"
    core += "".join(f"Requires-Dist: {text}\n" for text in requires)
    of_attributes = Project("lib", "1", "", "", requires, {}, 100)
    of_pyproject = Project("lib", "1", "", "", [], {}, 100, core=core)
    for project in (of_attributes, of_pyproject):
        assert list(map(str, project.library_metadata().requires_dist or [])) == requires
