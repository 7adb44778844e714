"""Seeded draws for the differential tests: a few by default, and many under `--full`.

DIFFERENTIAL_SEED chooses other draws. DIFFERENTIAL_MINUTES is the least time for each long test.
"""

import itertools
import os
import random
import time

import pytest


def sizes(quick, full):
    """Parametrizes a test by `draws`, which gives a random generator for each case."""
    params = [pytest.param(Draws("quick", quick), id="quick")]
    minutes = float(os.environ.get("DIFFERENTIAL_MINUTES", 0))
    params.append(pytest.param(Draws("full", full, minutes), id="full", marks=pytest.mark.full))
    return pytest.mark.parametrize("draws", params)


class Draws:
    def __init__(self, name, count, minutes=0):
        self.is_quick = name == "quick"
        self._seed = f"{os.environ.get('DIFFERENTIAL_SEED', '0')} {name}"
        self._count, self._minutes = count, minutes

    def __iter__(self):
        end = time.monotonic() + 60 * self._minutes
        for number in itertools.count():
            if number >= self._count and time.monotonic() >= end:
                print(f"{number} draws with the seed {self._seed!r}")
                return
            yield number, random.Random(f"{self._seed} {number}")
