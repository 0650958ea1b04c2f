"""`make bench`: ours and the peers' speed in one run, one after another, each on the same single core.

compare.py PEERS_PYTHON [tabular] [usage] [make] [tests] [deep] prints Markdown tables.
"""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

HERE = Path(__file__).parent
PEERS = sys.argv[1]
#: Their peer is Gymnasium itself, in the version that we run.
BROUGHT = ("frozen_lake", "taxi", "puddle")


@cache
def measure(script, *arguments, pinned=True):
    def pin():
        if pinned and hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    python = sys.executable if script in ("ours", "usage") or arguments[0] in BROUGHT else PEERS
    command = [python, HERE / f"{script}.py", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, preexec_fn=pin)
    if result.returncode:
        sys.exit(result.stderr)
    return float(result.stdout.split()[-1])


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def table(*heads):
    print()
    row(*heads)
    row(*["---"] * len(heads))


def tabular():
    table("million steps/s", "rso", "peer", "ratio", "two cores / one", "ratio to a Python loop")
    for case in ("mountain_car", "cart_pole", "acrobot", "lunar_lander"):
        ours, peer, both = measure("ours", case), measure("peers", case), measure("ours", case, "2", pinned=False)
        plain = measure("ours", f"python_{case}")
        row(
            case,
            f"{ours / 1e6:.1f}",
            f"{peer / 1e6:.3g}",
            f"{ours / peer:.1f}",
            f"{both / ours:.2f}",
            f"{ours / plain:.0f}",
        )
    cases = {"lander_random": "lunar_lander", "lander_pilot": "lunar_lander"}
    for case in (*cases, "bellman", "expected", "surrogate"):
        ours, peer = measure("ours", case), measure("peers", cases.get(case, case))
        row(
            case if case in cases else f"cliff, {case}",
            f"{ours / 1e6:.1f}",
            f"{peer / 1e6:.3g}",
            f"{ours / peer:.1f}",
            "",
            "",
        )
    table("million steps/s", "rso", "Gymnasium's bare step", "ratio", "rso on Gymnasium's step", "ratio")
    for case in BROUGHT:
        ours, others = measure("ours", case), [measure("peers", case), measure("ours", f"gymnasium_{case}")]
        row(
            case,
            f"{ours / 1e6:.1f}",
            *(text for rate in others for text in (f"{rate / 1e6:.3g}", f"{ours / rate:.0f}")),
        )


def usage():
    table("a new kernel's first plot", "seconds, first time on a machine", "second time", "ratio")
    for case in (("mountain_car", "2000"), ("lunar_lander", "200")):
        first, second = (measure("usage", "first_plot", *case, *again, pinned=False) for again in ([], ["again"]))
        row(case[0], f"{first:.1f}", f"{second:.1f}", f"{second / first:.2f}")
    table("wait", "seconds")
    large = "large summary", "large plot", "large episodes", "tuning 20", "tuning 1000", "diagnostics"
    for case in ("importing", "ctrl_c", *large, "tiny", "tiny again", "report"):
        row(case, f"{measure('usage', *case.split(), pinned=False):.2g}")
    table("case", "ratio")
    own = "own_operator", "own_agent", "own_environment Blackjack-v1 2e4"
    for case in (*own, "tenfold trials", "tenfold episodes", "memory"):
        row(case, f"{measure('usage', *case.split(), pinned=False):.2f}")


def made_again(*targets):
    table("made a second time", "seconds")
    for target in targets:
        row(f"`make {target}`", f"{measure('usage', 'made_again', target, pinned=False):.1f}")


def make():
    """This starts with a full `make all`, unless that has been run."""
    listed = subprocess.run(["make", "help"], capture_output=True, text=True, check=True).stdout
    made_again("all", *dict.fromkeys(re.findall(r"(?:lu|shani)-\w+", listed)))


def tests():
    made_again("test")


def deep():
    table("steps/s", "rso", "SBX", "ratio", "Stable-Baselines3", "ratio")
    for case in ("half_cheetah", "minatar", "atari"):
        ours, peers = measure("ours", case), [measure("deep_peers", f"{name}_{case}") for name in ("sbx", "sb3")]
        row(case, f"{ours:,.0f}", *(text for peer in peers for text in (f"{peer:,.0f}", f"{ours / peer:.1f}")))
    subprocess.run([sys.executable, HERE / "deep_profile.py"], check=True)


GROUPS = {group.__name__: group for group in (tabular, usage, make, tests, deep)}
for name in sys.argv[2:] or GROUPS:
    GROUPS[name]()
