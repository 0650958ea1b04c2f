"""Exact answers on finite MDPs. A policy is an array of probabilities whose last two axes are states and actions."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rso.exploration import largest
from rso.jit import compiling
from rso.jit.copies import fresh
from rso.jit.tricks import read_only
from rso.mdp import MDP, check_distributions
from rso.methods import as_method
from rso.operators import Target, transition
from rso.parameters import by_state, number, one_or_many, parse, probability, whole
from rso.parameters import policy as as_policy
from rso.store import keys
from rso.store.digest import Digest

TOLERANCE, MAX_SWEEPS = 1e-13, 5_000
#: Policies are evaluated in batches whose matrices hold about this many numbers.
BATCH = 1_000_000


def _discounts(mdp: MDP) -> np.ndarray:
    if mdp.discount >= 1:
        raise ValueError(f"the exact solvers need a discount γ below 1, not {mdp.discount:g}")
    return mdp.discount * ~mdp.terminates


def backup(mdp: MDP, values: np.ndarray) -> np.ndarray:
    """r + γ P v: the value of each action, when `values` is what follows it."""
    return (mdp.probabilities * (mdp.rewards + _discounts(mdp) * values[..., mdp.next_states])).sum(axis=-1)


def greedy(q: np.ndarray, tolerance: float = 1e-10) -> np.ndarray:
    """The policy that is uniform over the best actions. They tie within a share of their state's largest value."""
    best = gaps(q) <= tolerance * np.abs(q.max(axis=-1, keepdims=True))
    return best / best.sum(axis=-1, keepdims=True)


def gaps(q: np.ndarray) -> np.ndarray:
    """The action gaps V(x) − Q(x, a)."""
    return q.max(axis=-1, keepdims=True) - q


def _flows(mdp: MDP, policies: np.ndarray) -> np.ndarray:
    """γ P under each policy. The states go in groups, since all of P at once may not fit in memory."""
    chances, parts = mdp.probabilities * _discounts(mdp), []
    group = max(1, BATCH // (mdp.actions * mdp.states))
    for start in range(0, mdp.states, group):
        rows = slice(start, start + group)
        flow = np.zeros((*chances[rows].shape[:2], mdp.states))
        states, actions, _ = np.indices(chances[rows].shape)
        np.add.at(flow, (states, actions, mdp.next_states[rows]), chances[rows])
        parts.append(policies[:, rows].swapaxes(0, 1) @ flow)
    return np.concatenate(parts).swapaxes(0, 1)


def evaluate(mdp: MDP, policy: Any) -> np.ndarray:
    """v^π, by solving the Bellman equation. Leading axes of `policy` are a batch."""
    policy = np.asarray(policy, float)
    if policy.shape[-2:] != (mdp.states, mdp.actions):
        raise ValueError(f"a policy must have the shape {(mdp.states, mdp.actions)}, not {policy.shape}")
    check_distributions("policy", policy)
    rewards, policies = backup(mdp, np.zeros(mdp.states)), policy.reshape(-1, mdp.states, mdp.actions)
    values = []
    for batch in np.array_split(policies, min(len(policies), 1 + len(policies) * mdp.states**2 // BATCH)):
        matrices = np.eye(mdp.states) - _flows(mdp, batch)
        values.append(np.linalg.solve(matrices, (batch * rewards).sum(axis=-1, keepdims=True)))
    return np.concatenate(values).reshape(policy.shape[:-1])


def solve(mdp: MDP) -> np.ndarray:
    """q*, by value iteration. Each sweep jumps to the exact value of its greedy policy, so a few sweeps do."""
    q = backup(mdp, np.zeros(mdp.states))
    while True:
        values = evaluate(mdp, greedy(q, 0))
        q = backup(mdp, values)
        if (q.max(axis=-1) - values).max() <= TOLERANCE * np.abs(q).max():
            break
    # Values far below the largest may still be wrong in every digit, and plain sweeps settle those.
    for _ in range(MAX_SWEEPS):
        if np.allclose(q.max(axis=-1), values, rtol=1e-11, atol=0):
            break
        values = q.max(axis=-1)
        q = backup(mdp, values)
    return q


def _mixing(states: int, actions: int, alpha: Any, base: Any) -> tuple[np.ndarray, np.ndarray]:
    alphas = by_state("alpha", one_or_many(probability)("alpha", alpha), states)[:, None]
    base = [1 / actions] * actions if parse(base) is None else as_policy("base_policy", base)
    return alphas, by_state("base_policy", base, states, (actions,))


def mixture(policy: np.ndarray, alpha: Any, base: Any = None) -> np.ndarray:
    """(1 − α) π + α π0, where α is a number or one for each state, and π0 is uniform by default."""
    alphas, base = _mixing(policy.shape[-2], policy.shape[-1], alpha, base)
    return (1 - alphas) * policy + alphas * base


def surrogate(mdp: MDP, alpha: Any, base: Any = None) -> MDP:
    """Shani et al. (2019), equation 5: the MDP in which π0 replaces the action with probability α."""
    intended = np.broadcast_to(np.eye(mdp.actions)[:, None], (mdp.actions, mdp.states, mdp.actions))
    played = mixture(intended, alpha, base).swapaxes(0, 1)  # by state, intended action and played action
    shape = mdp.states, mdp.actions, -1

    def shared(outcomes: np.ndarray) -> Any:
        return outcomes[:, None].repeat(mdp.actions, axis=1).reshape(shape)

    chances = (played[..., None] * mdp.probabilities[:, None]).reshape(shape)
    outcomes = {name: shared(getattr(mdp, name)) for name in ("next_states", "rewards", "terminates")}
    return replace(mdp, probabilities=chances, name=f"surrogate of {mdp.name}", **outcomes)


def _sweeps(target: Target) -> Callable[..., None]:
    def sweep(
        history: Any, betas: Any, parameters: Any, chances: Any, theres: Any, rewards: Any, discounts: Any
    ) -> None:
        """Adds T Q_k to row k + 1 of the history, which holds that sweep's noise."""
        for k in range(len(betas)):
            q = history[k]
            for state, action, outcome in np.ndindex(chances.shape):
                here, there = (state, action, outcome), theres[state, action, outcome]
                t = transition(
                    row=read_only(q[state]),
                    next_row=read_only(q[there]),
                    action=action,
                    reward=rewards[here],
                    discount=discounts[here],
                    value=largest(q[state]),
                    next_value=largest(q[there]),
                    beta=betas[k],
                    same_state=there == state,
                    update=k,
                    visits=float(k),
                    parameters=parameters,
                )
                if chances[here]:
                    history[k + 1, state, action] += chances[here] * target(t)

    return sweep


def iterate(
    mdp: MDP | Sequence[MDP], operator: Any, sweeps: int, start: Any = 0.0, seed: int = 0, noise: float = 0.0
) -> np.ndarray:
    """Q_0 to Q_sweeps under Q_{k+1} = T_k Q_k, for any operator that the learner takes, compiled as there.

    T averages the operator's target over the next state, with one β_k for the whole sweep. `noise` is the
    standard deviation of an independent Gaussian estimation error on each entry of each sweep.
    Several MDPs of one size give a leading axis, and each has its own β and noise.
    """
    mdps = [mdp] if isinstance(mdp, MDP) else list(mdp)
    if len({(each.states, each.actions) for each in mdps}) != 1:
        raise ValueError("give one MDP, or several with the same numbers of states and actions")
    method = as_method(operator)
    if method.agent != "q_learning" or method.settings:
        raise ValueError(f"exact iteration takes an operator and its parameters, but {method.name} has more than those")
    operator, rng = method.operator, np.random.default_rng(whole("seed", seed, low=0))
    shape = len(mdps), whole("sweeps", sweeps) + 1, mdps[0].states, mdps[0].actions
    histories = rng.normal(0, noise, shape) if number("noise", noise, low=0) else np.zeros(shape)
    histories[:, 0] = start
    operator.refuse_own_randomness()
    code = Digest(("sweep", method.target))
    sweep = compiling.once(
        keys.key(code),
        lambda: compiling.kernel(_sweeps(fresh(method.target, compiled=True)), key=keys.for_compiled(code)),
    )
    for each, history in zip(mdps, histories, strict=True):
        betas = operator.betas.block(0, rng, shape[1] - 1)
        outcomes = each.probabilities, each.next_states, each.rewards, _discounts(each)
        sweep(history, betas, method.parameter_values, *outcomes)
    return histories[0] if isinstance(mdp, MDP) else histories
