import os
import re
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import unquote, urlsplit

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
    """Every link leads to a file and a place in it, nothing is loaded from the network, and no TeX is left."""
    site = site.resolve()
    pages = {path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in site.rglob("*.html")}
    places = {path: {element["id"] for element in page.select("[id]")} for path, page in pages.items()}
    for path, page in pages.items():
        for element in page.find_all(["a", "link", "script", "img"]):
            address = urlsplit(element.get("href") or element.get("src") or "")
            if address.scheme or address.netloc:
                assert element.name == "a", (path, element)
                continue
            target = Path(os.path.normpath(path.parent / unquote(address.path))) if address.path else path
            assert target.is_file() and target.is_relative_to(site), (path, element)
            assert not address.fragment or unquote(address.fragment) in places[target], (path, element)
        assert not page.select("span.xref:not(.download)"), (path, "a link that Sphinx could not resolve")
        assert not any("\\" in formula.text for formula in page("math")), path
    return {path.relative_to(site).as_posix(): page for path, page in pages.items()}


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
