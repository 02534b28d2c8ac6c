# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
"""Build the extension, with libhoma compiled into it."""

import shutil
from pathlib import Path

from Cython.Build import cythonize  # type: ignore
from setuptools import Extension, setup  # type: ignore

CHECKOUT = Path("..")
COPY = Path("libhoma")
BORROWED = ["lib/*.[ch]", "include/uapi/linux/*.h"]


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

core = Extension(
    "homa._core",
    ["homa/_core.pyx", *sorted(map(str, COPY.glob("lib/*.c")))],
    depends=sorted(map(str, COPY.rglob("*.h"))),
    include_dirs=[str(COPY / "lib"), str(COPY / "include/uapi")],
    define_macros=[("_GNU_SOURCE", "1")],
    # Hidden, so that it cannot mix with another libhoma in the same process.
    extra_compile_args=["-std=gnu11", "-pthread", "-fvisibility=hidden"],
    extra_link_args=["-pthread"])
setup(ext_modules=cythonize([core], build_dir="build", language_level=3))
