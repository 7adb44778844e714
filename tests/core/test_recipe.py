import dataclasses
import json

import pytest

from cubinet.core import keys
from cubinet.core.errors import FormatError
from cubinet.core.recipe import GLUE, Recipe, Unit

STORED = {
    "format": 1,
    "binding": "c",
    "units": [{"owner": "p:k", "source": "p/k.cu", "supports": ["80"], "files": {"p/k.cu": "00"}}],
}


def test_a_stored_recipe_keeps_its_keys():
    """Released wheels hold these keys, so they may not change."""
    recipe = Recipe.loads(json.dumps(STORED))
    assert recipe.key == "1c4d75373b9d9f3018662e99cb90a690df63fa3f6238d66170285b8175532b0e"
    assert keys.variant_key(recipe.key, {"n": 1, "dtype": "f16"}).startswith("4b70b576f641973f")
    assert Recipe.loads(recipe.dumps()).key == recipe.key


def test_every_field_but_the_support_range_changes_the_key():
    base = dataclasses.replace(Recipe.loads(json.dumps(STORED)), glue=GLUE)
    (unit,) = base.units
    recipes = [base] + [
        dataclasses.replace(base, **{field.name: ["x"]}) for field in dataclasses.fields(Recipe)[1:]
    ]
    for field in dataclasses.fields(Unit):
        changed = dataclasses.replace(unit, **{field.name: ["x"]})
        recipe = dataclasses.replace(base, units=[changed])
        assert (recipe.key == base.key) == (field.name == "supports")
    assert len({recipe.key for recipe in recipes}) == len(recipes)


@pytest.mark.parametrize("text", [json.dumps(STORED | {"format": 3}), "[]", '{"format": 1}', "{"])
def test_other_files_are_refused(text):
    with pytest.raises(FormatError):
        Recipe.loads(text)
