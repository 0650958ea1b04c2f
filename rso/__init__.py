"""Robust stochastic operators and exploration-conscious reinforcement learning."""

import lazy_loader

import rso.envs  # it registers our simulators with Gymnasium
import rso.jit.source  # noqa: F401 (it notes the dates of our files, before any compiled code is read from them)

__version__ = "0.4.0"
# `__init__.pyi` lists the public names. Each loads its libraries on first use, which make needn't wait for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
