"""The hooks that pip and `build` call, in the project's folder."""

from __future__ import annotations

import os
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from setuptools import build_meta

from cubinet.backend import config, editable, imports, inputs, members, repack, requirements
from cubinet.core import manifest
from cubinet.core.errors import CubinetError
from cubinet.loader.provider import read_listing


@contextmanager
def _scratch() -> Iterator[str]:
    """A folder that also takes what setuptools would leave in the project."""
    with tempfile.TemporaryDirectory(prefix="cubinet-") as folder:
        options = Path(folder, "setup.cfg")
        escaped = folder.replace("%", "%%")
        options.write_text(f"[build]\nbuild_base={escaped}/build\n[egg_info]\negg_base={escaped}\n")
        os.environ["DIST_EXTRA_CONFIG"] = str(options)
        try:
            yield folder
        except CubinetError as error:
            raise SystemExit(f"cubinet: {error}") from None
        finally:
            del os.environ["DIST_EXTRA_CONFIG"]


def _tidy(hook: Callable[..., Any]) -> Callable[..., Any]:
    return _scratch()(hook)


get_requires_for_build_editable = _tidy(build_meta.get_requires_for_build_editable)
get_requires_for_build_sdist = _tidy(build_meta.get_requires_for_build_sdist)
get_requires_for_build_wheel = _tidy(build_meta.get_requires_for_build_wheel)
prepare_metadata_for_build_wheel = _tidy(build_meta.prepare_metadata_for_build_wheel)


def prepare_metadata_for_build_editable(
    metadata_directory: str, config_settings: config.Settings | None = None
) -> str:
    with _scratch():
        name = build_meta.prepare_metadata_for_build_editable(metadata_directory, config_settings)
        path, own = Path(metadata_directory, name, "METADATA"), requirements.of_editable(Path.cwd())
        path.write_text(requirements.added(path.read_text("utf-8"), own), "utf-8")
        return name


def build_wheel(
    wheel_directory: str,
    config_settings: config.Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    with _scratch() as scratch:
        target, flags = config.target(Path.cwd()), config.flags(config_settings)
        base = Path(scratch, build_meta.build_wheel(scratch, config_settings))
        stated = repack.metadata(base)
        flags.append(f"--wheel_version={stated['Version']}")
        with target._replace(flags=flags).wheels() as wheels:
            index, artifacts = members.index_of(wheels[0]), members.artifacts(wheels[1:])
            requirements.check(stated.get_all("Requires-Dist", []), index)
            imports.refuse_rivals(base, index)
            package, tag = index.header["package"], repack.tag(base, wheels[1:], artifacts)
            added, pins = members.merged(wheels), requirements.pins(artifacts)
            return repack.write(base, package, tag, added, pins, wheel_directory)


def build_editable(
    wheel_directory: str,
    config_settings: config.Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    with _scratch() as scratch:
        target, flags = config.target(Path.cwd()), config.flags(config_settings)
        base = Path(scratch, build_meta.build_editable(scratch, config_settings))
        flags.append(f"--wheel_version={repack.metadata(base)['Version']}")
        target = target._replace(flags=flags)
        built = editable.build(target)
        added = [(f"{manifest.EDITABLE}{built.name}.py", editable.hook(target))]
        added += imports.finder(read_listing(str(built / manifest.INDEX)))
        tag, own = repack.tag(base, [], []), requirements.of_editable(Path.cwd())
        return repack.write(base, built.name, tag, added, own, wheel_directory)


def build_sdist(sdist_directory: str, config_settings: config.Settings | None = None) -> str:
    with _scratch() as scratch:
        root = Path.cwd()
        files = inputs.of_sdist(config.target(root))
        name = build_meta.build_sdist(scratch, config_settings)
        Path(sdist_directory).mkdir(parents=True, exist_ok=True)
        with (
            tarfile.open(Path(scratch, name)) as base,
            tarfile.open(Path(sdist_directory, name), "w:gz", dereference=True) as sdist,
        ):
            for member in base:
                sdist.addfile(member, base.extractfile(member))
            present = set(base.getnames())
            for file in files:
                path = f"{name.removesuffix('.tar.gz')}/{file.relative_to(root)}"
                if path not in present:
                    sdist.add(file, path)
        return name
