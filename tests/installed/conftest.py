"""These tests run on the installed package: see the script `run`."""

import fcntl
import os
import socket
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path += [str(ROOT / "tests/python"), str(ROOT / "bench")]

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    pytest.exit("these tests start servers, so run them through tests/installed/run")
# A new network namespace starts with its loopback down.
SET_FLAGS, UP = 0x8914, 1
with socket.socket() as handle:
    fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))

os.environ |= {
    "RAY_ADDRESS": "local",
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this makes Ray on any system take the loopback address.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    import ray

    home = tmp_path_factory.mktemp("home")
    # Without this file Ray asks metadata services which cloud it is in, even with statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ["HOME"] = str(home)
    ray.init(num_cpus=4, include_dashboard=False, object_store_memory=256 << 20)
    yield
    ray.shutdown()
