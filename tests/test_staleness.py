"""An edit to an operator, or to anything that it reads, must never return a stored or compiled old result."""

import importlib
import sys
import textwrap
import threading

import numpy as np
import pytest

import rso
from rso.store.digest import Digest, Undigestable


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


def test_what_has_no_digest_is_not_stored(tmp_path, caplog):
    with pytest.raises(Undigestable):
        Digest(cell("def f(t): return globals()['c']")["f"])
    lock = threading.Lock()
    assert learned(lambda t: 1.0 + lock.locked(), simulator="gymnasium", n_jobs=1, cache=tmp_path) == 1
    assert "not stored" in caplog.text
    assert not list(tmp_path.rglob("*.npz"))


def test_a_changed_schedule_or_setting_takes_effect():
    rate = np.array([0.5])

    def run(**settings):
        runs = rso.run("mountain_car", "bellman", trials=1, episodes=2, learning_rate=lambda _: rate[0], **settings)
        return runs.q("bellman").sum()

    first = run()
    assert run(seed=1) != first != run(discount=0.5)
    rate[0] = 0.25
    assert run() != first
