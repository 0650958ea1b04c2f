"""A learned policy as an animated GIF, played and drawn by Gymnasium."""

import io
import math
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple
from unittest.mock import patch

import IPython.display
import numpy as np
from PIL import Image, ImageDraw

from rso.envs import from_gymnasium
from rso.envs.instances import Env, Make, global_generators
from rso.exploration import greedy
from rso.jit.tricks import dice
from rso.store.trial import Trial, seeds, stream, whole_seed
from rso.tabular.grid import Grid, locator
from rso.tabular.problems import original
from rso.tabular.training import GLOBALS, TESTING

WIDTH, MARGIN, EPISODES = 320, 18, 3
#: Steps are skipped so that an episode has at most so many frames, each shown for at least so many milliseconds.
MAX_FRAMES, SHORTEST = 250, 60


class Show(NamedTuple):
    env: Env
    #: Plays an episode, giving its return so far at the start and after each step.
    episode: Callable[[], Iterator[float]]


def tabular_show(trial: Trial, q: np.ndarray, make: Make | None) -> Show:
    about, options = trial.about, trial.about.settings["options"]
    simulator = from_gymnasium.simulator(make or original(about.problem, options), **options)
    with global_generators(whole_seed(about.seed, about.trial, GLOBALS)):
        session = simulator.create(render_mode="rgb_array", **options)
    table = q.reshape(-1, about.actions)
    axes, locate = Grid(tuple(about.bins), tuple((low, high) for low, high in about.ranges)).axes, locator(simulator)
    starts, noise = (stream(about.seed, about.trial, purpose) for purpose in TESTING[:2])
    ties = dice(seeds(about.seed, about.trial, TESTING[2]), compiled=False)

    def episode() -> Iterator[float]:
        state, total = session.reset(starts), 0.0
        yield total
        for _ in range(about.settings["max_steps"]):
            state, reward, *ends = session.step(state, greedy(tuple(table[locate(state, axes)]), ties), noise)
            total += reward
            yield total
            if any(ends):
                break

    return Show(session.env, episode)


def deep_show(trial: Trial, make: Make | None) -> Show:
    from rso.deep.job import for_stored  # JAX is optional

    test = for_stored(trial.about, make, {}).final_test(trial, render_mode="rgb_array")
    return Show(test.env, test.episode)


def picture(env: Env, caption: str) -> Image.Image:
    with patch.dict(os.environ, SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy"):  # pygame would seek a screen
        pixels: Any = env.render()
    if pixels is None:
        raise ValueError("the environment draws nothing under render_mode='rgb_array'")
    scene = Image.fromarray(pixels if pixels.dtype == np.uint8 else (255 * pixels).astype(np.uint8))
    if scene.width < WIDTH // 2:  # MinAtar's screen is 10 × 10
        scene = scene.resize((WIDTH, WIDTH * scene.height // scene.width), Image.Resampling.NEAREST)
    scene.thumbnail((WIDTH, WIDTH))
    image = Image.new("RGB", (max(scene.width, WIDTH * 3 // 4), scene.height + MARGIN), "white")
    image.paste(scene, (0, MARGIN))
    ImageDraw.Draw(image).text((4, 3), caption, "black")
    return image


def frames(show: Show, number: int) -> list[tuple[Image.Image, float]]:
    """An episode's pictures, each with its milliseconds. Whenever there are too many, every other one is dropped."""
    step_time = 1_000 / show.env.metadata.get("render_fps", 30)
    skip, pictures = math.ceil(SHORTEST / step_time), []
    for steps, total in enumerate(show.episode()):
        if steps % skip == 0:
            pictures.append(picture(show.env, f"episode {number}, step {steps}, return {total:.0f}"))
        if len(pictures) > MAX_FRAMES:
            skip, pictures = 2 * skip, pictures[::2]
    if steps % skip == 0:  # the last picture takes its place
        pictures.pop()
    last = picture(show.env, f"episode {number} ended after {steps} steps, return {total:.0f}")
    return [(image, skip * step_time) for image in pictures] + [(last, 1_500)]


def gif(show: Show) -> IPython.display.Image:
    with show.env, global_generators(0):
        film = [frame for number in range(EPISODES) for frame in frames(show, number + 1)]
    (first, *rest), durations = zip(*film, strict=True)
    first.save(file := io.BytesIO(), "gif", save_all=True, append_images=rest, duration=durations, loop=0)
    return IPython.display.Image(file.getvalue(), format="gif")
