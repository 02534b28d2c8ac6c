# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Build the extensions, with the C libraries compiled into them."""

import shutil
from pathlib import Path

from Cython.Build import cythonize  # type: ignore
from setuptools import Extension, setup  # type: ignore

CHECKOUT = Path("..")
COPY = Path("libhoma")
BORROWED = ["lib/*.[ch]", "collectives/*.[ch]", "network/*.[ch]",
            "include/uapi/linux/*.h"]
# For the reductions, as in collectives/Makefile
VECTORISE = ["-fopenmp-simd", "-fno-trapping-math"]


def copy_library() -> None:
    """An sdist can hold only what lies under this folder."""
    shutil.rmtree(COPY, ignore_errors=True)
    for pattern in BORROWED:
        folder = COPY / Path(pattern).parent
        folder.mkdir(parents=True)
        for file in CHECKOUT.glob(pattern):
            shutil.copy2(file, folder)
    # Old and new setuptools agree only on the names that they find unasked.
    for file in CHECKOUT.glob("LICENSES/*"):
        shutil.copy2(file, f"LICENSE.{file.name}")


if not Path("PKG-INFO").exists():
    copy_library()


def extension(name: str, *folders: str) -> Extension:
    sources = [file for each in folders for file in COPY.glob(f"{each}/*.c")]
    return Extension(
        f"homa.{name}",
        [f"homa/{name}.pyx", *sorted(map(str, sources))],
        depends=sorted(map(str, COPY.rglob("*.h"))),
        include_dirs=[str(COPY / each) for each in (*folders, "include/uapi")],
        define_macros=[("_GNU_SOURCE", "1")],
        # Hidden, so that it cannot mix with another libhoma in the process.
        extra_compile_args=["-std=gnu11", "-pthread", "-fvisibility=hidden",
                            *VECTORISE],
        extra_link_args=["-pthread"],
        libraries=["m"])


extensions = [extension("_core", "lib"),
              extension("_collectives", "lib", "collectives", "network")]
setup(ext_modules=cythonize(extensions, build_dir="build", language_level=3))
