"""Training in bfloat16: close to float32, and with the same guarantees."""

import numpy as np
import pytest
import torch

from retest.lockstep import Cohort, make_actor
from support.toy import DEVICES, SMALL, ToyAccounts

ALGORITHMS = ["ddpg", "td3", "sac", "dqn"]
REAL_SIZE = {"batch_size": 128, "learning_starts": 20, "policy_kwargs": {"net_arch": [64, 48]}}


def trained(algorithm, seeds, steps, settings=REAL_SIZE, *, reward_scales=None, **options):
    options = {"precision": "bfloat16", "normalize_observations": False} | options
    env = ToyAccounts(seeds, reward_scales=reward_scales, discrete=algorithm == "dqn")
    options = {"total_steps": 100} | options if algorithm == "dqn" else options
    cohort = Cohort(algorithm, env, seeds, SMALL[algorithm] | settings, **options)
    cohort.learn(steps)
    return cohort


def weights(cohort, index):
    return np.concatenate([cohort.snapshot(index)[f"weight{depth}"].ravel() for depth in range(3)])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("seeds", "normalize"), [([3], False), ([3, 4], True)])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_updates_follow_those_of_float32(algorithm, seeds, normalize, device):
    options = {"normalize_observations": normalize, "device": device}
    start, half = (weights(trained(algorithm, seeds, steps, **options), 0) for steps in (0, 30))
    full = weights(trained(algorithm, seeds, 30, precision="float32", **options), 0)
    assert half.dtype == np.float32
    # Far beyond float32's rounding, and small beside what was learnt.
    assert 1e-3 < np.linalg.norm(half - full) / np.linalg.norm(full - start) < 0.25


def test_a_critic_tells_apart_values_that_bfloat16_cannot():
    critic = trained("ddpg", [0, 1], 0)._trainer.model.critic
    observations, actions = (
        torch.randn(2, 50, 6, generator=torch.Generator().manual_seed(0)),
        torch.zeros(100, 3),
    )
    critic.weights.matrices[-1].fill_(1000)
    with torch.no_grad():
        [full], [half] = critic(observations, actions), critic(observations.bfloat16(), actions)
    assert (half - full).abs().max() < full.std() / 10


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_seed_ends_the_same_in_other_company_even_beside_one_that_diverges(algorithm):
    usual = trained(algorithm, [0, 1, 2], 28)
    moved = trained(algorithm, [5, 6, 0], 28, reward_scales=[1, np.nan, 1])
    assert np.array_equal(weights(usual, 0), weights(moved, 2))
    assert list(moved.diverged) == [1]


def test_a_checkpoint_changes_no_bit_and_holds_only_the_frames_written(tmp_path):
    settings = REAL_SIZE | {"buffer_size": 10**6}
    whole, sliced = (trained("td3", [0, 1], steps, settings, total_steps=10**6) for steps in (30, 25))
    torch.save(sliced, tmp_path / "state")
    assert (tmp_path / "state").stat().st_size < 2e6
    sliced = torch.load(tmp_path / "state", weights_only=False, mmap=True)
    sliced.learn(5)
    assert np.array_equal(weights(whole, 1), weights(sliced, 1))


def test_every_seed_learns_a_planted_rule():
    settings = {"gamma": 0.0, "learning_rate": 1e-2, "batch_size": 64, "learning_starts": 200}
    cohort = trained("sac", [0, 1, 2], 500, settings | {"policy_kwargs": {"net_arch": [32]}})
    observations = np.random.default_rng(9).standard_normal((200, 6))
    best = observations[:, :3] / 2
    for index in range(3):
        assert np.square(make_actor(cohort.snapshot(index))(observations) - best).mean() < best.var() / 2


def test_every_dqn_learns_a_planted_rule():
    settings = {"gamma": 0.0, "learning_rate": 1e-2, "batch_size": 64, "train_freq": 1}
    cohort = trained("dqn", [0, 1, 2], 400, settings, total_steps=400)
    observations = np.random.default_rng(9).standard_normal((200, 6))
    for index in range(3):
        assert np.mean(make_actor(cohort.snapshot(index))(observations) == (observations[:, 0] > 0)) > 0.9
