"""DDQN and DDPG with their exploration-conscious variants (Shani et al. 2019). docs/deep.md is the manual."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rso.deep.job import DeepJob

# The libraries read these when they start. A trial gets one core, since these networks gain more from a second
# trial than from a second thread, and takes a GPU's memory as it needs it, so that workers can share one.
os.environ.setdefault("PJRT_NPROC", "1")
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def require(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise ModuleNotFoundError(
            f"the deep agents need {', '.join(missing)}. In the project's folder, run: pip install -e '.[deep]'"
        )


def jobs(agent: str, problem: Any, methods: Any, settings: dict[str, Any], folder: Path | None) -> list["DeepJob"]:
    """A job for each method, after checking all the input. Checkpoints go into `folder`, unless it is None."""
    require("jax", "optax", "equinox")
    from rso.deep.job import resolve

    return resolve(agent, problem, methods, settings, folder)
