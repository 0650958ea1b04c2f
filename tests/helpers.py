import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from bs4 import BeautifulSoup

ROOT = Path(__file__).parent.parent
METHODS = ["bellman", "uniform_0_2", "beta_2_3"]
SMALL = {"episodes": 200, "test_episodes": 10}


def assert_same(first, second):
    assert len(first.trials) == len(second.trials)
    for one, other in zip(first.trials, second.trials, strict=True):
        np.testing.assert_equal(one.record, other.record)
        np.testing.assert_equal(dict(one.learned), dict(other.learned))


def start(script, cache, files):
    """Start a run in another process, and wait until it has stored some trials."""
    process = subprocess.Popen([sys.executable, "-c", f"import rso; cache = {str(cache)!r}; {script}"], stderr=-1)
    while len(list(cache.rglob("*.npz"))) < files:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


def make(build, *arguments, fails=False, root=ROOT):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "PARAMS", "SCHEDULER"))
    }
    command = ["make", f"BUILD={build}", *arguments]
    result = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
    assert bool(result.returncode) == fails, result.stdout + result.stderr
    return result.stdout + result.stderr


def check_report(site):
    """Every link leads to a page and a place in it, nothing comes from the network, and no TeX is left."""
    pages = {path.name: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in site.glob("*.html")}
    for name, page in pages.items():
        for link in page.select("a[href]"):
            target, _, place = link["href"].partition("#")
            assert (target or name) in pages, (name, link)
            assert not place or pages[target or name].find(id=place), (name, link)
        assert all(element["src"].startswith("data:") for element in page.select("[src]"))
        assert not any("\\" in formula.text for formula in page("math")), name
    return pages


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
