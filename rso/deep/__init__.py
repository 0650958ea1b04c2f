"""DDQN and DDPG with their exploration-conscious variants (Shani et al. 2019). docs/deep.md is the manual."""

import os
from importlib.util import find_spec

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
