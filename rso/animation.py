"""A learned LunarLander policy, as an animated GIF."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from rso.envs import lunar_lander as lander
from rso.exploration import greedy
from rso.grid import Grid, locator
from rso.results import Runs
from rso.style import label
from rso.trial import TESTING, stream

PIXELS_PER_METRE, WIDTH, HEIGHT = 15, 300, 230
EPISODES, STEPS_PER_FRAME = 3, 2
ENGINES = ("", "left engine", "main engine", "right engine")


def picture(world: np.ndarray, caption: str) -> Image.Image:
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw = ImageDraw.Draw(image)
    ground, *bodies = ([(x, HEIGHT - y) for x, y in PIXELS_PER_METRE * shape] for shape in lander.outlines(world))
    draw.polygon([*ground, (WIDTH, HEIGHT), (0, HEIGHT)], "#BBBBBB")
    draw.line(ground[4:7], "#009E73", 3)
    for body in bodies:
        draw.polygon(body, "#0072B2")
    draw.rectangle((0, 0, WIDTH - 1, HEIGHT - 1), outline="#888888")
    draw.text((6, HEIGHT - 16), caption, "black")
    return image


def lander_animation(runs: Runs, method: str, trial: int, path: Path) -> Path:
    """The greedy policy of a trial on its first test starts, side by side, in real time."""
    settings, q = runs.about["settings"], runs.q(method, trial).reshape(-1, 4)
    axes, locate = Grid(runs.about["bins"], runs.about["ranges"]).axes, locator(lander.SIMULATOR)
    starts, noise, dice = (stream(runs.about["seed"], trial, purpose) for purpose in TESTING)
    world = lander.new_world(**settings["options"])

    def episode() -> Iterator[Image.Image]:
        state, total = lander.reset(world, starts), 0.0
        for step in range(settings["max_steps"]):
            action = greedy(tuple(q[locate(state, axes)]), dice)
            state, reward, terminated, _ = lander.step(world, state, action, noise)
            total += reward
            if terminated:
                break
            if step % STEPS_PER_FRAME == 0:
                yield picture(world, f"step {step}, return {total:.0f}  {ENGINES[action]}")
        ending = lander.ENDINGS[lander.ending(state, reward) if terminated else 0]
        yield picture(world, f"{ending}, return {total:.0f}")

    frames, episodes = [], [list(episode()) for _ in range(EPISODES)]
    for moment in zip_longest(*episodes):
        frames.append(Image.new("RGB", (EPISODES * WIDTH, HEIGHT + 18), "white"))
        ImageDraw.Draw(frames[-1]).text((6, 3), f"{label(method).replace('β', 'beta')}, trial {trial}", "black")
        for index, image in enumerate(moment):
            frames[-1].paste(image or episodes[index][-1], (index * WIDTH, 18))
    durations = [20 * STEPS_PER_FRAME] * (len(frames) - 1) + [2_000]
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return path
