import pytest

from cubinet.compile.steps import link
from cubinet.core.errors import CubinetError
from cubinet.core.recipe import Recipe, Unit


def test_a_module_past_2_gib_names_its_largest_parts(tmp_path):
    units = [Unit("p:k", name, []) for name in ("small.cu", "large.cu")]
    (tmp_path / "recipe").write_text(Recipe(units, "c").dumps())
    for name, size in [("small", 1 << 20), ("large", 1 << 31)]:
        with (tmp_path / name).open("wb") as sparse:
            sparse.truncate(size)
    arguments = {
        "toolchain": {"nvcc": "", "cxx": "", "nm": "", "version": "13.0"},
        "recipe": tmp_path / "recipe",
        "objects": [tmp_path / "small", tmp_path / "small"],
        "fatbins": ["", tmp_path / "large"],
    }
    with pytest.raises(CubinetError, match=r"2 GiB.*large.cu \(2049 MiB\), small.cu.*Split"):
        link.run(arguments)
