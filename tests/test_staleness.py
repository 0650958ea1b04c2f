"""An edit to an operator, or to anything that it reads, must never return a stored or compiled old result."""

import importlib
import os
import sys
import textwrap
import threading
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from toys import Pay, score

import rso
from rso.store.digest import Digest


def cell(source, scope=None):
    scope = {"__name__": "__main__"} if scope is None else scope
    exec(textwrap.dedent(source), scope)
    return scope


def learned(operator, **settings):
    """With a rate of 1 and γ = 0, every visited entry is the operator's constant."""
    runs = rso.run("mountain_car", operator, trials=2, episodes=1, test_episodes=0, learning_rate=1, **settings)
    return runs.q(runs.methods[0]).max()


EDITS = {
    "constant": ("def f(t): return 1.0", "def f(t): return 2.0"),
    "global": ("c = 1.0\ndef f(t): return c", "c = 2.0"),
    "array": ("import numpy as np\nc = np.ones(3)\ndef f(t): return c[1]", "c[1] = 2"),
    "closure": ("def make(c): return lambda t: c\nf = make(1.0)", "f = make(2.0)"),
    "default": ("def f(t, c=1.0): return c", "def f(t, c=2.0): return c"),
    "helper": ("def g(): return 1.0\ndef f(t): return g()", "def g(): return 2.0"),
    "compiled helper": ("import numba\nc = 1.0\ng = numba.njit(lambda: c)\ng()\ndef f(t): return g()", "c = 2.0"),
    "module": ("import types\nm = types.ModuleType('m')\nm.c = 1.0\ndef f(t): return m.c", "m.c = 2.0"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_takes_effect(edit):
    before, after = EDITS[edit]
    scope = cell(before)
    assert learned(scope["f"]) == 1
    assert learned(cell(after, scope)["f"]) == 2


def test_an_edit_reaches_worker_processes(tmp_path, monkeypatch):
    (tmp_path / "my_operators.py").write_text("SIZE = 1.0\ndef f(t): return SIZE\n")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_operators")
    assert learned(module.f, simulator="gymnasium", n_jobs=2) == 1
    module.SIZE = 2.0
    assert learned(module.f, simulator="gymnasium", n_jobs=2) == 2
    del sys.modules["my_operators"]


def test_a_compiled_helper_is_fresh_on_gymnasium_too():
    before, after = EDITS["compiled helper"]
    scope = cell(after, cell(before))
    assert learned(scope["f"], simulator="gymnasium", n_jobs=1) == 2


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(t): return dict(a=1)", "def f(t): return dict(b=1)"),
        ("def f(t): return 1", "def f(t): return 1.0"),
        ("class C: _x = 1\ndef f(t): return C._x", "C._x = 2"),
        ("class C: pass\nc = C(); c.x = 1\ndef f(t): return c.x", "c.x = 2"),
        ("c = {'a': [1]}\ndef f(t): return [c['a'] for _ in t]", "c['a'].append(2)"),
        ("from scipy import stats\nf = stats.gamma(2, scale=0.5)", "f = stats.gamma(2, scale=0.4)"),
        ("from scipy import stats\nf = stats.gamma(2)", "f = stats.chi(2)"),
        ("from math import sin as g\ndef f(t): return g(t)", "from math import cos as g"),
        ("from numpy import exp as g\ndef f(t): return g(t)", "from numpy import log as g"),
    ],
)
def test_digests_tell_edits_apart(before, after):
    scope = cell(before)
    old = Digest(scope["f"]).hex
    assert old == Digest(cell(before)["f"]).hex != Digest(cell(after, scope)["f"]).hex


def test_comments_and_docstrings_invalidate_nothing():
    plain, explained = cell("def f(t): return 1"), cell("\n\ndef f(t):\n 'Why.'\n # how\n return 1")
    assert Digest(plain["f"]).hex == Digest(explained["f"]).hex


@pytest.mark.parametrize(
    ("source", "culprit"),
    [
        ("def f(t): return globals()['c']", "globals"),
        ("def f(t): return float(open('pay').read())", "open"),
        ("from io import open\ndef f(t): return open", "io"),
        ("import os\ndef f(t): return os.getenv('PAY')", "os"),
        ("from os import environ\ndef f(t): return environ['PAY']", "os"),
        ("from time import time\ndef f(t): return time()", "time"),
        ("import numpy as np\ndef f(t): return np.genfromtxt('pay')", "genfromtxt"),
        ("from numpy import fromfile\ndef f(t): return fromfile('pay')", "fromfile"),
        ("import numpy as np\ndef f(t): return getattr(np, 'load')('pay')", "load"),
        ("import scipy\ndef f(t): return scipy.io.loadmat('pay')", "io"),
        ("import pathlib\nclass C: p = [pathlib.Path('pay')]\ndef f(t): return C.p[0].stat()", "pathlib"),
        ("import functools, pandas\nf = functools.partial(pandas.read_parquet, 'pay')", "pandas"),
        ("def g():\n import not_installed\ndef f(t, g=g): return 1", "imports not_installed"),
        ("from gymnasium.envs.mujoco.hopper_v5 import HopperEnv\nclass f(HopperEnv): pass", "mujoco"),
    ],
)
def test_code_that_may_read_the_world_is_not_vouched_for(source, culprit):
    assert culprit in Digest(cell(source)["f"]).doubt


PLAIN = """
import collections, dataclasses, enum, math, random, typing
import gymnasium as gym, numpy as np, scipy.special, scipy.stats
from gymnasium import spaces

class Move(enum.IntEnum):
    LEFT, RIGHT = 0, 1
class Cell(typing.NamedTuple):
    x: int
@dataclasses.dataclass
class Rules:
    size: int = 4
    bonus: list = dataclasses.field(default_factory=lambda: [1.0])
RULES, NOISE = Rules(), scipy.stats.norm(0, 0.1)

class Walk(gym.Env):
    metadata = {"render_modes": []}
    observation_space, action_space = spaces.Discrete(RULES.size), spaces.Discrete(2)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.seen = Cell(0), collections.Counter()
        return 0, {}
    def step(self, action):
        self.cell = Cell(int(np.clip(self.cell.x + (1 if action == Move.RIGHT else -1), 0, RULES.size - 1)))
        pay = math.sqrt(self.cell.x) * RULES.bonus[0] + scipy.special.expit(random.random()) + NOISE.cdf(0)
        return self.cell.x, pay + np.random.normal(), False, False, {}

def wrapped():
    return gym.wrappers.TransformReward(gym.make("FrozenLake-v1", map_name="8x8"), lambda reward: 2 * reward)
"""


@pytest.mark.parametrize("problem", ["Walk", "wrapped", "Taxi-v4", "Blackjack-v1"])
def test_a_plain_class_and_an_installed_environment_resume(problem, computed, caplog):
    scores = []
    for other in range(2):
        gym.register(f"Other{problem[:4]}-v{other}", Pay, kwargs={"pay": __file__})  # which has nothing to do with them
        scores.append(score(cell(PLAIN).get(problem, problem), cache="build/trials"))
    assert scores[0] == scores[1] and len(computed) == 2 and not caplog.text


def test_what_is_not_vouched_for_is_computed_afresh_and_saved_unless_it_has_a_version(tmp_path, caplog, computed):
    make = cell("def make(): return Pay(float(path.read_text()))", {"Pay": Pay, "path": tmp_path / "pay"})["make"]
    for pay in (1, 2):
        (tmp_path / "pay").write_text(str(pay))
        assert score(make, cache=tmp_path / "store") == pay
    assert caplog.text.count("computed afresh each time, since it uses pathlib") == 2
    assert sorted(rso.load(folder).scores.test[0] for folder in (tmp_path / "store/make").iterdir()) == [1, 2]
    computed.clear()
    for version in ("v1", "v1", "v2"):
        score(make, cache=tmp_path / "store", version=version)
    assert len(computed) == 4 and caplog.text.count("afresh") == 2


def test_a_value_without_a_digest_still_runs():
    lock = threading.Lock()
    assert learned(lambda t: 1.0 + lock.locked(), simulator="gymnasium", n_jobs=1) == 1


def test_workers_see_todays_environment_variables(tmp_path, monkeypatch):
    for pay in (1, 2):
        monkeypatch.setenv("PAY", str(pay))
        assert score(lambda: Pay(float(os.environ["PAY"])), cache=tmp_path, n_jobs=2) == pay


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_a_reloaded_module_and_its_id_reach_the_workers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    source = "import toys, gymnasium\nclass Lake(toys.Pay):\n def __init__(self): self.pay = {}\n"
    source += "gymnasium.register('Lake-v0', 'lakes:Lake')"
    for pay in ("1", "20"):
        (tmp_path / "lakes.py").write_text(source.format(pay))
        importlib.invalidate_caches()
        importlib.reload(importlib.import_module("lakes"))
        for problem in ("Lake-v0", lambda: gym.make("lakes:Lake-v0")):
            assert score(problem, cache=tmp_path / "store", n_jobs=2) == float(pay)


@pytest.mark.filterwarnings("ignore:.*Overriding environment")
def test_an_id_registered_again_takes_effect_even_inside_a_class(tmp_path):
    class Outer(Pay):
        def __init__(self):
            self.pay = gym.make("Pay-v0").unwrapped.pay

    for pay in (1, 2):
        gym.register("Pay-v0", Pay, kwargs={"pay": pay})
        assert score(Outer, cache=tmp_path) == score("Pay-v0", cache=tmp_path) == pay


def test_an_upgraded_package_or_a_replaced_method_takes_effect(monkeypatch, computed):
    score("FrozenLake-v1", cache="build/trials", simulator="gymnasium")
    monkeypatch.setattr("rso.store.digest.with_requirements", lambda package: [("box2d", "99")])
    score("FrozenLake-v1", cache="build/trials", simulator="gymnasium")
    assert len(computed) == 4
    assert score("FrozenLake-v1", cache="build/trials") == 0
    lake = type(gym.make("FrozenLake-v1").unwrapped)
    monkeypatch.setattr(lake, "step", lambda self, action: (0, 7.0, True, False, {}))
    assert score("FrozenLake-v1", cache="build/trials") == 7


def test_an_edited_mujoco_model_takes_effect(tmp_path):
    pytest.importorskip("jax")
    model = (Path(gym.__file__).parent / "envs/mujoco/assets/inverted_pendulum.xml").read_text()
    call = {"agent": "ddpg", "trials": 1, "n_jobs": 1, "options": {"xml_file": str(tmp_path / "pole.xml")}}
    scores = []
    for gear in (100, 1):
        (tmp_path / "pole.xml").write_text(model.replace('gear="100"', f'gear="{gear}"'))
        scores.append(rso.run("InvertedPendulum-v5", "random", **call).scores.test[0])
    assert scores[1] > 2 * scores[0]  # a weak motor topples the pole later


def test_a_changed_schedule_or_setting_takes_effect():
    rate = np.array([0.5])

    def run(**settings):
        runs = rso.run("mountain_car", "bellman", trials=1, episodes=2, learning_rate=lambda _: rate[0], **settings)
        return runs.q("bellman").sum()

    first = run()
    assert run(seed=1) != first != run(discount=0.5)
    rate[0] = 0.25
    assert run() != first
