"""What pip builds the package with: scikit-build-core, in the environment that `make` installs."""

import os
import platform
import subprocess
import sys
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import build_sdist

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]

Settings = dict[str, list[str] | str]

_FIRST_GLIBC_WITH_GCC_12 = 35


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    settings = _enter_environment() | (config_settings or {})
    return build.build_wheel(wheel_directory, settings, metadata_directory)


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: Settings | None = None
) -> str:
    settings = _enter_environment() | (config_settings or {})
    return build.prepare_metadata_for_build_wheel(metadata_directory, settings)


def _enter_environment() -> Settings:
    environment = Path(os.environ.get("INFER_ENV") or _install_environment()).absolute()
    os.environ["PATH"] = f"{environment}/bin:{os.environ['PATH']}"
    # pip builds each clone in a new folder, which would otherwise never hit the cache.
    os.environ.setdefault("CCACHE_BASEDIR", str(Path.cwd()))
    return {
        # As in the Makefile, so that the two share the cache.
        "cmake.define.CMAKE_PREFIX_PATH": str(environment),
        "cmake.define.CMAKE_CXX_COMPILER": f"{environment}/bin/g++",
        "cmake.define.CMAKE_CXX_COMPILER_LAUNCHER": f"{environment}/bin/ccache",
        "cmake.define.CMAKE_COMPILE_WARNING_AS_ERROR": "ON",
        "wheel.tags": _tag(environment),
    }


def _install_environment() -> str:
    # pip hides the installed packages through PYTHONPATH, and conda may be one of them.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    subprocess.run(["make", ".env/.installed"], check=True, env=variables)
    return ".env"


def _tag(environment: Path) -> str:
    """The wheel needs the glibc that the compiler links to, and GCC 12's libstdc++."""
    [sysroot] = (environment / "conda-meta").glob("sysroot_linux-*.json")
    glibc = max(int(sysroot.name.split("-")[2].removeprefix("2.")), _FIRST_GLIBC_WITH_GCC_12)
    python = f"cp{sys.version_info.major}{sys.version_info.minor}"
    return f"{python}-{python}{sys.abiflags}-manylinux_2_{glibc}_{platform.machine()}"
