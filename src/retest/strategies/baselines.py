"""The built-in baselines: a rule for weights, applied on a schedule."""

from collections.abc import Callable
from functools import partial

import numpy as np

from retest.engine.task import Task
from retest.engine.view import Strategy, View
from retest.engine.weights import normalised
from retest.errors import BadInput
from retest.market.types import Bools, Floats, Settings
from retest.market.universe import market_caps
from retest.market.windows import period_starts, span_of
from retest.strategies import optimisers

Rule = Callable[[View], Floats]


class Scheduled:
    """Decides at the start, at the first close of each period, and whenever the account is all cash."""

    def __init__(self, rule: Rule, period: str) -> None:
        self._rule, self._period = rule, period

    def decide(self, view: View) -> Floats | None:
        due = view.step == 0 or period_starts(view.dates[-2:], self._period)[-1] or not view.weights.any()
        return self._rule(view) if due else None


def build_baseline(task: Task, kind: str, settings: Settings) -> Strategy:
    options = {key: value for key, value in settings.items() if key != "rebalance"}
    if kind == "market-cap":
        options = {"caps": market_caps(task.market, task.tables, settings)}
    elif kind == "index":
        _require_index_prices(task)
        options = {}
    elif kind == "momentum" and options["skip"] >= options["lookback"]:
        raise BadInput(f"Strategy {task.name!r}: `skip` is {options['skip']}. Keep it below `lookback`.")
    if "lookback" in options:
        _require_history(task, options["lookback"])
    return Scheduled(partial(_RULES[kind], **options), settings.get("rebalance", "never"))


def _require_history(task: Task, lookback: int) -> None:
    """A baseline that could never invest would be cash under another name."""
    if "test" in task.setup and span_of(task.market.dates, task.setup["test"]).last <= lookback:
        raise BadInput(
            f"Strategy {task.name!r} looks back {lookback} days, more than the prices hold at any decision. "
            "Lower `lookback` or add earlier prices."
        )


def _require_index_prices(task: Task) -> None:
    market = task.market
    first, last = span_of(market.dates, task.setup["test"])
    for rows in (slice(first, first + 1), slice(max(last - task.execution()["exit_after"], first), last + 1)):
        if not market.quoted[rows].any():
            raise BadInput(
                f"Strategy {task.name!r}: {market.tickers[0]} has no price on {market.dates[rows][-1]}. "
                "Add index prices for the whole test window."
            )


def _recent_closes(view: View, count: int) -> tuple[Bools, Floats]:
    """The tradable assets that had a price `count` closes ago, and their last known closes since."""
    recent = view.last_close[-count:]
    usable = view.tradable & np.isfinite(recent[0]) & (len(recent) == count)
    return usable, recent[:, usable]


def _on_returns(view: View, lookback: int, choose: Callable[[Floats], Floats]) -> Floats:
    """Weights chosen from the recent returns of the assets that have them and that moved at all."""
    usable, closes = _recent_closes(view, lookback + 1)
    returns = closes[1:] / closes[:-1] - 1
    weights = np.zeros(len(usable))
    if usable.any() and (moved := returns.std(axis=0) > 1e-12).any():
        weights[np.flatnonzero(usable)[moved]] = normalised(choose(returns[:, moved]))
    return weights


def _cash(view: View) -> Floats:
    return np.zeros(len(view.tickers))


def _equal_weight(view: View) -> Floats:
    return normalised(view.tradable)


def _inverse_volatility(view: View, lookback: int) -> Floats:
    return _on_returns(view, lookback, lambda returns: 1 / returns.std(axis=0))


def _minimum_variance(view: View, lookback: int, shrinkage: float) -> Floats:
    return _on_returns(view, lookback, partial(optimisers.minimum_variance, shrinkage=shrinkage))


def _mean_variance(view: View, lookback: int, risk_aversion: float) -> Floats:
    return _on_returns(view, lookback, partial(optimisers.mean_variance, risk_aversion=risk_aversion))


def _momentum(view: View, lookback: int, skip: int, top: int) -> Floats:
    usable, closes = _recent_closes(view, lookback + 1)
    gains = np.zeros(len(usable))
    if usable.any():
        gains[usable] = closes[-1 - skip] / closes[0] - 1
    ranks = np.argsort(-gains, kind="stable").argsort()
    return np.asarray(((ranks < top) & (gains > 0)) / top)


def _trend(view: View, lookback: int) -> Floats:
    usable, closes = _recent_closes(view, lookback)
    above = np.zeros(len(usable))
    above[usable] = closes[-1] > closes.mean(axis=0)
    return above * normalised(view.tradable)


def _market_cap(view: View, caps: Floats) -> Floats:
    return normalised(np.where(view.tradable & (caps[view.day] > 0), caps[view.day], 0))


_RULES: dict[str, Callable[..., Floats]] = {
    "cash": _cash,
    "equal-weight": _equal_weight,
    "index": _equal_weight,
    "inverse-volatility": _inverse_volatility,
    "minimum-variance": _minimum_variance,
    "mean-variance": _mean_variance,
    "momentum": _momentum,
    "trend": _trend,
    "market-cap": _market_cap,
}
