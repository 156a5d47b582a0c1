"""Does bfloat16 learn what float32 does?

    python benchmarks/training_precision.py PRICES FOLDER [--seeds 20] [--steps 10000] [--only WORD...]

DDPG, TD3, SAC and DQN train with 64×64 networks up to 2018 and are tested on 2019-2020, from the same seeds
in both precisions. One market is PRICES (daily bars of 20 stocks). The other is made up, with a planted edge:
each stock's return repeats a part of the day before's. A seed has found it if its Sharpe ratio is at least
halfway from equal weight's to that of holding yesterday's winner. Intervals are 95% t intervals of the
differences by seed. Each finished cohort is kept in FOLDER, so an interrupted run goes on where it stopped.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
from scipy import stats
from seed_distribution import tested
from training_cases import SMALL, WEIGHT_AGENTS, Case, made_up_prices

from retest.inputs.readers import read_dated

PRECISIONS = ("float32", "bfloat16")
COHORT, PLANTED_STOCKS, PLANTED_STEPS, MOMENTUM = 10, 4, 3_000, 0.3
# As in marquez-hawks-2025, but for the size of the network.
DQN = {"gamma": 0.93, "batch_size": 64, "train_freq": 1, "target_update_interval": 100, "cohort": COHORT}
AGENTS = [*WEIGHT_AGENTS[2:], Case("dqn", "weights", SMALL | DQN | {"exploration_fraction": 0.5})]


def halfway_to_the_edge(prices):
    returns = prices.pivot(index="date", columns="ticker", values="close").pct_change()["2019":].to_numpy()
    winners = returns[np.arange(1, len(returns)), returns[:-1].argmax(axis=1)]
    return np.mean([each.mean() / each.std() * 252**0.5 for each in (returns.mean(axis=1), winners)])


def results(market, task, options):
    """Sharpe ratios and turnovers, as 2 × seeds, or None if `--only` leaves them untrained."""
    words, steps = (market, task.name, task.kind.precision), task.kind.steps
    stem = "-".join([*words, str(steps)])
    paths = {at: options.folder / f"{stem}-{at}.npy" for at in range(0, options.seeds, COHORT)}
    for first, path in paths.items():
        if not path.exists() and set(options.only) <= set(words):
            np.save(path, tested(task, [range(first, first + COHORT)], steps))
    return np.hstack([np.load(p) for p in paths.values()]) if all(map(Path.exists, paths.values())) else None


def compared(full, half):
    low, high = stats.ttest_rel(half, full).confidence_interval()
    sides = "".join(f"{side.mean():9.3f} ± {side.std(ddof=1):.3f}" for side in (full, half))
    return f"{sides}{(half - full).mean():+12.3f} ({low:+.3f} to {high:+.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("prices", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=20, help=f"a multiple of {COHORT}")
    parser.add_argument("--steps", type=int, default=10_000, help="the budget on PRICES")
    parser.add_argument(
        "--only", nargs="+", default=[], help="a market, an algorithm or a precision to train"
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    planted = made_up_prices(PLANTED_STOCKS, MOMENTUM)
    real = read_dated([options.prices]).frame
    markets = {"real": (real, "weights", options.steps), "planted": (planted, "few", PLANTED_STEPS)}
    bar = halfway_to_the_edge(planted)
    print(f"Mean ± sd of {options.seeds} seeds. The edge counts as found from a Sharpe ratio of {bar:.2f}.")
    print(f"{'':24}{'float32':>17}{'bfloat16':>17}{'difference':>12}")
    for (market, (prices, setup, steps)), agent in product(markets.items(), AGENTS):
        case = agent._replace(setup=setup).changed(steps=steps)
        tasks = [case.changed(precision=each).task(prices) for each in PRECISIONS]
        sides = [results(market, task, options) for task in tasks]
        if any(side is None for side in sides):
            continue
        for name, full, half in zip(("Sharpe", "turnover"), *sides, strict=True):
            print(f"{market:8}{agent.kind:6}{name:10}{compared(full, half)}", flush=True)
        if market == "planted":
            print(f"{'':14}{'found':10}" + "".join(f"{(side[0] >= bar).sum():17}" for side in sides))


if __name__ == "__main__":
    main()
