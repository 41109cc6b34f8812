"""Builds the shared library from the sources two folders up, and puts it in the package."""
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Tuple

from setuptools import Distribution, setup  # type: ignore
from setuptools.command.build_py import build_py  # type: ignore

try:
    from setuptools.command.bdist_wheel import bdist_wheel  # type: ignore
except ImportError:  # before setuptools 70.1
    from wheel.bdist_wheel import bdist_wheel  # type: ignore

SOURCES = Path(__file__).resolve().parents[2]
LIBRARY = "libbind.so.0"


class BuildWithLibrary(build_py):  # type: ignore
    def run(self) -> None:
        super().run()
        parts = [f"-D{part}=disabled" for part in ("slurm", "mux", "man", "tests")]
        with tempfile.TemporaryDirectory() as build:
            # The prefix says where streams= finds the multiplexer: where its package puts it.
            subprocess.run(["meson", "setup", "--prefix=/usr", "--buildtype=release", *parts,
                            build, str(SOURCES)], check=True)
            subprocess.run(["meson", "compile", "-C", build, "bind:shared_library"], check=True)
            shutil.copy(Path(build, "libbind", LIBRARY), Path(self.build_lib, "libbind"))


class BinaryDistribution(Distribution):  # type: ignore
    def has_ext_modules(self) -> bool:
        return True


class WheelForAnyPython(bdist_wheel):  # type: ignore
    """The library is loaded through ctypes, so only the platform matters."""

    def get_tag(self) -> Tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


if not (SOURCES / "include" / "libbind.h").exists():
    raise SystemExit("This package builds only inside libbind's sources. Give pip that folder's "
                     "path, or a git URL that ends in #subdirectory=contrib/python.")

setup(
    version=re.findall(r"^ *version: '(.*)',$", (SOURCES / "meson.build").read_text(), re.M)[0],
    distclass=BinaryDistribution,
    cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": WheelForAnyPython},
)
