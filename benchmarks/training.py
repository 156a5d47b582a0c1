"""CPU time per seed and step: a lockstep cohort against plain stable-baselines3, and SBX if given.

    python benchmarks/training.py [--quick] [--peer-python PATH] [--seeds 10] [--device cpu] [--only NAME...]

All three train on the same environment of 20 made-up stocks, on one core, and are timed after they have
begun to update. Plain and lockstep rounds alternate, and the median round counts. On a GPU the clock is
the wall's. The last line is JSON: plain time over lockstep time, by case.
"""

import argparse
import json
import sys
import time

from training_cases import SHARE_AGENTS, WEIGHT_AGENTS, Agent, made_up_prices, tasks_on
from training_rounds import ROUND, ROUNDS, WARM_UP, ask_peer, microseconds

from retest.lockstep.environment import VecAdapter

QUICK = {
    "a2c": SHARE_AGENTS[0],
    "ppo": SHARE_AGENTS[1],
    "ddpg-small": WEIGHT_AGENTS[2],
    "sac-small": WEIGHT_AGENTS[4],
    "ddpg-default": Agent("ddpg", "shares", {}),
}
CASES = QUICK | {
    "td3-small": WEIGHT_AGENTS[3],
    "td3-default": Agent("td3", "shares", {}),
    "sac-default": Agent("sac", "shares", {}),
    "a2c-512": Agent("a2c", "weights", {"learning_rate": 1e-4, "policy_kwargs": {"net_arch": [512, 512]}}),
}
SBX_ALGORITHMS = ("ppo", "ddpg", "td3", "sac")


def plain_and_lockstep(agent, task, seeds, device):
    budget = WARM_UP[agent.algorithm] + ROUNDS * ROUND[agent.algorithm]
    cohorts = [agent.cohort(task, range(size), budget, device) for size in (1, seeds)]
    clock = time.process_time if device == "cpu" else time.perf_counter
    plain, together = microseconds([cohort.learn for cohort in cohorts], agent.algorithm, clock)
    if any(cohort.diverged for cohort in cohorts):
        sys.exit(f"{agent} diverged, so its time means nothing")
    return plain, together / seeds


def sbx_times(python, cases, tasks):
    work = {}
    for name, agent in cases.items():
        if agent.algorithm in SBX_ALGORITHMS:
            env = VecAdapter(tasks[agent.environment].training_env([0]), 1)
            work[name] = (agent.algorithm, agent.settings, agent.normalizes, env)
    return ask_peer(python, "sbx", work)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help=f"only {', '.join(QUICK)}")
    parser.add_argument("--only", nargs="+", choices=CASES, metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--peer-python", help="an interpreter that has sbx-rl")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    cases = {name: CASES[name] for name in options.only or (QUICK if options.quick else CASES)}
    tasks = tasks_on(made_up_prices())
    sbx = sbx_times(options.peer_python, cases, tasks) if options.peer_python else {}

    print(f"µs per seed and step, {options.seeds} seeds, {options.device}")
    print(f"{'case':14}{'plain SB3':>10}{'SBX':>8}{'lockstep':>10}{'ratio':>7}")
    ratios = {}
    for name, agent in cases.items():
        plain, lockstep = plain_and_lockstep(agent, tasks[agent.environment], options.seeds, options.device)
        ratios[name] = round(plain / lockstep, 2)
        peer = f"{sbx[name]:.0f}" if name in sbx else "-"
        print(f"{name:14}{plain:10.0f}{peer:>8}{lockstep:10.0f}{ratios[name]:7.2f}", flush=True)
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
