"""The progress bar. It counts trials or, where trials are long enough to report them, their steps."""

import math
import sys
import tempfile
import threading
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rso.store.job import Cancelled, Job, Watch

SECONDS_BETWEEN = 0.5
#: joblib kills worker processes but can't kill threads, so their trials look here between blocks of steps.
_cancelled: set[str] = set()


@dataclass
class FileWatch(Watch):
    """Reports go through a small file. From a worker on another machine none arrive, and its steps count at its end."""

    run: str
    path: Path | None
    reported_at: float = -math.inf

    def check(self) -> None:
        if self.run in _cancelled:
            raise Cancelled

    def report(self, steps: int, score: float) -> None:
        if self.path and time.monotonic() - self.reported_at >= SECONDS_BETWEEN:
            self.reported_at = time.monotonic()
            with suppress(OSError):
                self.path.write_text(f"{steps} {score}\n")


class Progress:
    """The bar for a list of trials, given by their jobs. It shows while it is used as a context."""

    def __init__(self, title: str, jobs: Sequence[Job], by_steps: bool = False) -> None:
        self.title, self.jobs, self.by_steps = title, jobs, by_steps
        self.totals = [job.steps or 0 for job in jobs] if by_steps else [1] * len(jobs)
        self.done = [0] * len(jobs)
        self.run, self.folder = uuid.uuid4().hex, Path()
        self.lock, self.over, self.exits = threading.Lock(), threading.Event(), ExitStack()

    def __enter__(self) -> "Progress":
        self.bar = self.exits.enter_context(
            tqdm(
                desc=self.title,
                total=sum(self.totals),
                leave=False,
                file=sys.stdout if "ipykernel" in sys.modules else sys.stderr,  # a notebook paints stderr red
                unit="step" if self.by_steps else "trial",
                unit_scale=self.by_steps,
                smoothing=0.02 if self.by_steps else 0,  # the steps of a resumed trial come all at once
                miniters=1,
                delay=0.5 if self.jobs[0].threads else 0,
            )
        )
        if self.by_steps:
            self.folder = Path(self.exits.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            reader = threading.Thread(target=self.follow, daemon=True)
            reader.start()
            self.exits.callback(reader.join)
            self.exits.callback(self.over.set)
        return self

    def __exit__(self, *error: Any) -> None:
        self.exits.close()

    def watch(self, index: int) -> Watch:
        return FileWatch(self.run, self.folder / str(index) if self.by_steps else None)

    def cancel(self) -> None:
        _cancelled.add(self.run)

    def finish(self, index: int) -> None:
        self.advance({index: self.totals[index]})

    def advance(self, counts: dict[int, int]) -> None:
        with self.lock:
            gains = {index: count - self.done[index] for index, count in counts.items() if count > self.done[index]}
            for index, gain in gains.items():
                self.done[index] += gain
            self.bar.update(sum(gains.values()))

    def follow(self) -> None:
        while not self.over.wait(SECONDS_BETWEEN):
            counts, scores = {}, []
            for path in sorted(self.folder.iterdir()):
                index = int(path.name)
                if self.done[index] < self.totals[index] and (text := path.read_text()).endswith("\n"):
                    steps, score = text.split()
                    counts[index] = int(steps)
                    if score != "nan":
                        scores.append(f"{self.jobs[index].about.method} {float(score):,.1f}")
            if scores:
                self.bar.set_postfix_str(f"score: {', '.join(scores[:3])}", refresh=False)
            self.advance(counts)
