"""Adds the Bazel rules to the package. All else is in pyproject.toml."""

import shutil
import zipfile
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

RULES = ["MODULE.bazel", "python/BUILD.bazel", "cuda_rules/**/*"]


class BuildWithRules(build_py):
    def run(self) -> None:
        if self.editable_mode:
            return
        package = Path(self.build_lib, "cubinet")
        # setuptools would ship the files that an earlier build left, such as a withdrawn lock.
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        paths = sorted(path for rule in RULES for path in Path().glob(rule) if path.is_file())
        # An archive, since `//...` would enter loose BUILD files in a project's .venv.
        with zipfile.ZipFile(package / "bazel/rules.zip", "w") as archive:
            for path in paths:
                archive.writestr(zipfile.ZipInfo(str(path)), path.read_bytes())


setup(cmdclass={"build_py": BuildWithRules})
