"""DDPG's actor on one state, in numba. A call into JAX costs more than many a simulator's step."""

import numba
import numpy as np

from rso.jit.kept import on_disk

OBSERVATION_CLIP, NORM_EPSILON = 5.0, 1e-5


@on_disk
@numba.njit(error_model="numpy")
def mu(policy: np.ndarray, state: np.ndarray, hidden: int, actions: int) -> np.ndarray:
    """`ddpg.mu`, for a policy as `ddpg.policy_vector` lays it out. `at` walks through that vector."""
    size = len(state)
    inputs = np.empty(size, np.float32)
    for i in range(size):
        inputs[i] = min(max((state[i] - policy[i]) / policy[size + i], -OBSERVATION_CLIP), OBSERVATION_CLIP)
    at = 2 * size
    for layer, width in enumerate((hidden, hidden, actions)):
        outputs = policy[at : at + width].copy()  # the bias
        for value in inputs:
            at += width
            weights = policy[at : at + width]
            for i in range(width):
                outputs[i] += value * weights[i]
        at += width
        if layer < 2:
            centre, spread = outputs.mean(), np.sqrt(outputs.var() + NORM_EPSILON)
            for i in range(width):
                outputs[i] = max((outputs[i] - centre) / spread * policy[at + i] + policy[at + width + i], 0)
            at += 2 * width
        inputs = outputs
    for i in range(actions):
        inputs[i] = np.tanh(inputs[i])
    return inputs


@on_disk
@numba.njit(error_model="numpy")
def with_noise(action: np.ndarray, sigma: float, draws: np.ndarray) -> np.ndarray:
    """The action that is played, in place of the standard normal draws."""
    for i in range(len(action)):
        draws[i] = min(max(action[i] + sigma * draws[i], -1), 1)
    return draws
