"""Build every .pyx under seal_py. Each names its C files in a `# distutils: sources` line."""

import copy
import os
import runpy
import shlex
from pathlib import Path

import pysam
from Cython.Build import cythonize
from Cython.Build.Dependencies import default_create_extension
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

# No -march: AVX2 is chosen at run time. No fused multiply-add: x86-64 and Arm must round alike.
COMPILE_FLAGS = ["-O3", "-g1", "-std=gnu11", "-ffp-contract=off", "-fvisibility=hidden"]
EXTRA_FLAGS = shlex.split(os.environ.get("SEAL_BUILD_FLAGS", ""))
FLAGS = {"extra_compile_args": COMPILE_FLAGS + EXTRA_FLAGS, "extra_link_args": EXTRA_FLAGS}
# Cython's support code, compiled once and not into each module.
RUNTIME = "seal_py._cython_runtime"


def completed(template: Extension, settings: dict) -> tuple[Extension, dict]:
    """A `sources` line may hold a pattern, and an `include_dirs` line may name pysam."""
    paths = [
        str(path) for each in settings["sources"] for path in sorted(Path().glob(each)) or [each]
    ]
    if "pysam" in settings.get("include_dirs", ()):
        # htslib's headers fit any pysam within pyproject.toml's bounds, which have one ABI.
        settings = settings | {"include_dirs": [*settings["include_dirs"], *pysam.get_include()]}
    return default_create_extension(template, {**settings, "sources": paths})


def record_commit(folder: str) -> None:
    """A wheel or a source archive has no git folder to ask."""
    if commit := runpy.run_path("seal_py/provenance.py")["source_commit"]():
        Path(folder, "seal_py").mkdir(parents=True, exist_ok=True)
        Path(folder, "seal_py", "COMMIT").write_text(commit)


class BuildApart(build_ext):
    def build_extension(self, extension: Extension) -> None:
        """Extensions share C files and are built at once, so each has its own folder of objects."""
        apart = copy.copy(self)
        apart.build_temp = str(Path(self.build_temp, extension.name))
        build_ext.build_extension(apart, extension)


class BuildWithCommit(build_py):
    def run(self) -> None:
        super().run()
        record_commit(self.build_lib)


class ArchiveWithCommit(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        record_commit(base_dir)


setup(
    cmdclass={"build_ext": BuildApart, "build_py": BuildWithCommit, "sdist": ArchiveWithCommit},
    ext_modules=cythonize(
        [
            Extension(
                "*",
                ["seal_py/**/*.pyx"],
                include_dirs=["seal_py"],
                depends=sorted(map(str, Path("seal_py").rglob("*.h"))),
                libraries=["m"],
                **FLAGS,
            ),
            Extension(RUNTIME, [], **FLAGS),
        ],
        shared_utility_qualified_name=RUNTIME,
        create_extension=completed,
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    options={"build_ext": {"parallel": len(os.sched_getaffinity(0))}},
)
