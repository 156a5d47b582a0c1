"""CPU time per seed of every learner, beside plain stable-baselines3, SBX and the estimate of `--dry-run`.

    python benchmarks/training.py [--quick] [--peer-python PATH] [--seeds 10] [--device cpu] [--only NAME...]

All train on the same environment of 20 made-up stocks, on one core, and are timed after they have begun to
update. Their rounds alternate, and the median round counts. Plain stable-baselines3 and SBX use float32. On a
GPU the clock is the wall's. The last line is JSON: plain time over retest's, by case.
"""

import argparse
import json
import sys
import time
from functools import partial
from pkgutil import resolve_name

import torch
from threadpoolctl import threadpool_limits
from training_cases import SHARE_AGENTS, WEIGHT_AGENTS, Case, arguments_of, made_up_prices
from training_rounds import Peer, microseconds, seconds

from retest.lockstep.environment import VecAdapter
from retest.lockstep.models import Recipe
from retest.lockstep.plain import PlainTrainer
from retest.strategies.learners.agents import Agent

# The settings of marquez-hawks-2025, with the mean chance of a random action over its budget.
LARGE_DQN = {
    "net_arch": [256, 512, 256], "normalize_observations": False, "batch_size": 64, "buffer_size": 10_000,
    "train_freq": 1, "target_update_interval": 100, "exploration_initial_eps": 0.3,
}  # fmt: skip
ACTOR_CRITICS = {f"{case.kind}-small": case for case in WEIGHT_AGENTS[2:]}
ACTOR_CRITICS |= {f"{case.kind}-default": Case(case.kind, "shares", {}) for case in WEIGHT_AGENTS[2:]}
CASES = {
    "a2c": SHARE_AGENTS[0],
    "ppo": SHARE_AGENTS[1],
    "a2c-512": Case("a2c", "weights", WEIGHT_AGENTS[0].settings).changed(net_arch=[512, 512]),
    **ACTOR_CRITICS,
    **{f"{name}-bf16": case.changed(precision="bfloat16") for name, case in ACTOR_CRITICS.items()},
    "dqn": Case("dqn", "windows", LARGE_DQN),
    "double-dqn": Case("double-dqn", "windows", LARGE_DQN),
    "dqn-bf16": Case("dqn", "windows", LARGE_DQN).changed(precision="bfloat16"),
    "double-dqn-bf16": Case("double-dqn", "windows", LARGE_DQN).changed(precision="bfloat16"),
    "dqn-small": Case("dqn", "weights", {}),
    "dqn-small-cohort": Case("dqn", "weights", {"cohort": 10}),
    "reinforce": Case("reinforce", "windows", {}),
    "lstm": Case("lstm", "weights", {}),
    "direct": Case("direct", "weights", {}),
    "direct-mlp": Case("direct", "weights", {"network": "mlp"}),
    "ranker": Case("ranker", "weights", {"estimator": "HistGradientBoostingRegressor", "rule": {"top": 5}}),
}
QUICK = [
    "a2c",
    "ppo",
    "ddpg-small",
    "sac-small",
    "ddpg-default",
    "ddpg-small-bf16",
    "ddpg-default-bf16",
    "dqn",
]
SBX_KINDS = ("ppo", "ddpg", "td3", "sac", "dqn")


def plain_learner(task, device):
    agent = task.kind
    clip = agent.clip_observations if agent.normalize_observations else None
    recipe = Recipe(
        resolve_name(agent.algorithm), arguments_of(task), clip, device, agent.steps, torch.float32
    )
    trainer = PlainTrainer(recipe, task.training_env([0]), 0)
    return lambda steps: trainer.learn_until(trainer.steps + steps)


def measure(task, options, peer):
    """µs for one seed and one unit of its budget, by who trains it, and as `--dry-run` expects."""
    learner, clock = task.kind, time.process_time if options.device == "cpu" else time.perf_counter
    seeds = 1 if learner.cohort == 1 else options.seeds
    trainer = learner.trainer(task, range(seeds), options.device)

    def learn(amount):
        if learner.unit == "fits":
            trainer.move_to(task)
        trainer.learn(amount)

    timers = {"retest": lambda amount: seconds(learn, amount, clock) / seeds}
    if isinstance(learner, Agent):
        timers["plain SB3"] = partial(seconds, plain_learner(task, options.device), clock=clock)
    if peer and task.name in SBX_KINDS:
        env = VecAdapter(task.training_env([0]), 1)
        peer.ask("start_sbx", task.name, arguments_of(task), learner.normalize_observations, env)
        timers["SBX"] = partial(peer.ask, "sbx_seconds")
    times = microseconds(timers, task.name)
    if trainer.diverged:
        sys.exit(f"{task.name} diverged, so its time means nothing")
    if expected := learner.unit_seconds(task):
        shared, own = expected
        times["dry run"] = (shared / seeds + own) * 1e6
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help=f"only {', '.join(QUICK)}")
    parser.add_argument("--only", nargs="+", choices=CASES, metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--peer-python", help="an interpreter that has sbx-rl")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    prices, peer = made_up_prices(), options.peer_python and Peer(options.peer_python)
    torch.set_num_threads(1)
    threadpool_limits(1)

    others, ratios = ("plain SB3", "SBX", "dry run"), {}
    print(
        f"µs per seed and unit, and as a multiple of retest's; cohorts of {options.seeds}, {options.device}"
    )
    print(f"{'case':18}{'unit':9}{'retest':>9}" + "".join(f"{name:>16}" for name in others))
    for name in options.only or (QUICK if options.quick else CASES):
        task = CASES[name].task(prices)
        times = measure(task, options, peer)
        ours = times["retest"]
        cells = [f"{times[each]:9.0f}{times[each] / ours:7.2f}" if each in times else "" for each in others]
        print(f"{name:18}{task.kind.unit:9}{ours:9.0f}" + "".join(f"{x:>16}" for x in cells), flush=True)
        if "plain SB3" in times:
            ratios[name] = round(times["plain SB3"] / ours, 2)
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
