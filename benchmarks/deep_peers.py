"""Training steps per CPU second of SBX and Stable-Baselines3, with our networks, batches and update ratios.

Runs in the peers' environment, on one core: deep_peers.py CASE, where CASE is a library and a task, as in sbx_minatar.
The peers do a little less than we do: their DDPG takes observations as they come, and their DQN is not double.
"""

import os
import sys
import time
from functools import partial

os.environ.update(PJRT_NPROC="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

#: ε is at its last value throughout, so that nearly every action costs a pass through the network.
DQN = {"batch_size": 32, "learning_starts": 100, "target_update_interval": 1_000, "exploration_fraction": 1e-9}
MINATAR = DQN | {"buffer_size": 100_000, "train_freq": 1, "learning_rate": 2.5e-4, "exploration_final_eps": 0.1}
ATARI = DQN | {"buffer_size": 10_000, "train_freq": 4, "learning_rate": 1e-4, "exploration_final_eps": 0.01}


def library(name):
    if name == "sb3":
        return sb3
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)  # as we do
    import sbx

    return sbx


def layer_norm_then_relu(name):
    if name == "sb3":
        return lambda: torch.nn.Sequential(torch.nn.LayerNorm(64), torch.nn.ReLU())
    import flax.linen as nn

    return lambda inputs: nn.relu(nn.LayerNorm()(inputs))


def half_cheetah(name):
    policy = {"net_arch": [64, 64], "activation_fn": layer_norm_then_relu(name)}
    return library(name).DDPG(
        "MlpPolicy",
        "HalfCheetah-v5",
        batch_size=64,
        tau=0.01,
        train_freq=100,
        gradient_steps=50,
        learning_starts=100,
        action_noise=NormalActionNoise(np.zeros(6), np.full(6, 0.2)),
        policy_kwargs=policy,
        seed=0,
    )


class TorchConvolution(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 16 * 8 * 8)
        self.convolution = torch.nn.Conv2d(space.shape[-1], 16, 3)

    def forward(self, states):
        return self.convolution(states.permute(0, 3, 1, 2)).relu().flatten(1)


def minatar(name):
    from minatar.gym import BaseEnv

    peer = library(name)
    if name == "sb3":
        policy = {
            "features_extractor_class": TorchConvolution,
            "net_arch": [128],
            "optimizer_class": torch.optim.RMSprop,
        }
        policy["optimizer_kwargs"] = {"alpha": 0.95, "eps": 0.01, "centered": True}
        return peer.DQN("MlpPolicy", BaseEnv("breakout"), policy_kwargs=policy, seed=0, **MINATAR)

    import flax.linen as nn
    import optax

    class Network(nn.Module):
        n_actions: int
        n_units: int
        activation_fn: object

        @nn.compact
        def __call__(self, states):
            features = nn.relu(nn.Conv(16, (3, 3), padding="VALID")(states.astype("float32")))
            return nn.Dense(self.n_actions)(nn.relu(nn.Dense(self.n_units)(features.reshape(len(states), -1))))

    peer.dqn.policies.QNetwork = Network  # SBX has no setting for its layers
    optimiser = partial(optax.rmsprop, decay=0.95, eps=0.01, centered=True, eps_in_sqrt=False)
    policy = {"net_arch": [128], "optimizer_class": optimiser}
    return peer.DQN("MlpPolicy", BaseEnv("breakout"), policy_kwargs=policy, seed=0, **MINATAR)


def atari(name):
    import ale_py

    gym.register_envs(ale_py)
    env = gym.wrappers.AtariPreprocessing(gym.make("BreakoutNoFrameskip-v4", obs_type="grayscale"))
    policy = {"features_extractor_kwargs": {"features_dim": 256}} if name == "sb3" else {"net_arch": [256]}
    return library(name).DQN(
        "CnnPolicy", gym.wrappers.FrameStackObservation(env, 4), policy_kwargs=policy, seed=0, **ATARI
    )


#: Each task's maker, and the steps that are timed.
TASKS = {"half_cheetah": (half_cheetah, 10_000), "minatar": (minatar, 5_000), "atari": (atari, 600)}
CASES = [f"{name}_{task}" for task in TASKS for name in ("sbx", "sb3")]


def rate(case):
    name, task = case.split("_", 1)
    make, steps = TASKS[task]
    model = make(name)
    model.learn(steps // 4)
    before, start = model.num_timesteps, time.process_time()
    model.learn(steps, reset_num_timesteps=False)
    return (model.num_timesteps - before) / (time.process_time() - start)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in CASES:
        sys.exit(f"usage: deep_peers.py CASE, where CASE is one of {', '.join(CASES)}")
    print(f"{rate(sys.argv[1]):.0f}")
