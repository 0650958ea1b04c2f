"""A learned policy as an animated GIF, played and drawn by Gymnasium."""

import io
import math
import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

import IPython.display
from PIL import Image, ImageDraw

from rso.envs import from_gymnasium
from rso.exploration import greedy
from rso.results.runs import Runs
from rso.tabular.grid import Grid, locator
from rso.tabular.problems import original
from rso.tabular.training import TESTING, stream

WIDTH, MARGIN, EPISODES = 320, 18, 3
#: Steps are skipped so that an episode has at most so many frames, each shown for at least so many milliseconds.
MAX_FRAMES, SHORTEST = 250, 60


def animate(runs: Runs, method: Any, trial: int, make: Callable[..., Any] | None) -> IPython.display.Image:
    about, settings = runs.about, runs.about["settings"]
    table = runs.q(method, trial).reshape(-1, about["actions"])
    make = make or original(about["problem"], settings["options"])
    simulator = from_gymnasium.simulator(make, **settings["options"])
    session = simulator.create(render_mode="rgb_array", **settings["options"])
    axes, locate = Grid(about["bins"], about["ranges"]).axes, locator(simulator)
    starts, noise, dice = (stream(about["seed"], trial, purpose) for purpose in TESTING)
    step_time = 1_000 / session.env.metadata.get("render_fps", 30)
    skip = math.ceil(max(SHORTEST / step_time, settings["max_steps"] / MAX_FRAMES))

    def picture(caption: str) -> Image.Image:
        with patch.dict(os.environ, SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy"):  # pygame would seek a screen
            scene = Image.fromarray(session.env.render())
        scene.thumbnail((WIDTH, WIDTH))
        image = Image.new("RGB", (scene.width, scene.height + MARGIN), "white")
        image.paste(scene, (0, MARGIN))
        ImageDraw.Draw(image).text((4, 3), caption, "black")
        return image

    def episode(number: int) -> Iterator[tuple[Image.Image, float]]:
        state, total, steps, done = session.reset(starts), 0.0, 0, False
        while not done:
            if steps % skip == 0:
                yield picture(f"episode {number}, step {steps}, return {total:.0f}"), skip * step_time
            state, reward, *ends = session.step(state, greedy(tuple(table[locate(state, axes)]), dice), noise)
            total, steps = total + reward, steps + 1
            done = any(ends) or steps == settings["max_steps"]
        yield picture(f"episode {number} ended after {steps} steps, return {total:.0f}"), 1_500

    (first, *rest), durations = zip(
        *(frame for number in range(EPISODES) for frame in episode(number + 1)), strict=True
    )
    session.close()
    first.save(file := io.BytesIO(), "gif", save_all=True, append_images=rest, duration=durations, loop=0)
    return IPython.display.Image(file.getvalue(), format="gif")
