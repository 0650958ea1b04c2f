from . import exact as exact
from .envs.own.definition import Simulator as Simulator
from .mdp import MDP as MDP
from .memory import agent as agent
from .methods import PAPER_METHODS as PAPER_METHODS
from .methods import combine as combine
from .methods import method as method
from .operators import RSO as RSO
from .operators import AdvantageLearning as AdvantageLearning
from .operators import Operator as Operator
from .operators import PersistentAdvantageLearning as PersistentAdvantageLearning
from .operators import Transition as Transition
from .operators import operator as operator
from .results.aggregate import aggregate as aggregate
from .results.runs import Runs as Runs
from .results.runs import load as load
from .running.runner import run as run
from .running.sweeps import sweep as sweep
from .running.tuning import tune as tune

__version__: str
