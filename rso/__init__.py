"""Robust stochastic operators and exploration-conscious reinforcement learning."""

from rso import exact
from rso.mdp import MDP
from rso.methods import PAPER_METHODS, combine
from rso.operators import RSO, AdvantageLearning, Operator, PersistentAdvantageLearning, Transition, operator
from rso.results import Runs, load
from rso.runner import run
from rso.sweeps import sweep

__all__ = [
    "MDP",
    "PAPER_METHODS",
    "RSO",
    "AdvantageLearning",
    "Operator",
    "PersistentAdvantageLearning",
    "Runs",
    "Transition",
    "combine",
    "exact",
    "load",
    "operator",
    "run",
    "sweep",
]
