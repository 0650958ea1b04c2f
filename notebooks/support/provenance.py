"""Where and when a result was computed."""

import os
import platform
import subprocess
import time
from importlib.metadata import distributions
from typing import Any

from llvmlite.binding import get_host_cpu_name

from rso.store.paths import ROOT

LIBRARIES = ("rso", "numpy", "numba", "scipy", "gymnasium", "jax", "mujoco", "ale-py")


def provenance() -> dict[str, Any]:
    git = subprocess.run("git describe --always --dirty", shell=True, capture_output=True, text=True, cwd=ROOT)
    return {
        "commit": git.stdout.strip(),
        "date": time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime()),
        "machine": f"{platform.system()} {platform.machine()} ({get_host_cpu_name()}), {os.cpu_count()} cores",
        "python": platform.python_version(),
    } | {name: found.version for name in LIBRARIES for found in distributions(name=name)}
