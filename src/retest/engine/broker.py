"""Moves accounts from one close to the next under a setup's execution rules."""

from dataclasses import dataclass

import numpy as np

from retest.engine.account import Accounts
from retest.engine.market.types import Bools, Floats, Ints
from retest.engine.orders import OpenOrders
from retest.engine.quotes import Quotes
from retest.engine.volatility import VolatilityTarget
from retest.engine.weights import capped, gross, normalised, spread_over, too_far, too_large, within_turnover

# What a ruined account keeps of its capital, so that its returns stay defined.
_RUIN = 1e-9
_SAME_WEIGHT = 1e-9


@dataclass(frozen=True)
class Constraints:
    """What the kind of strategy and its environment add to the execution settings."""

    fully_invested: bool
    refills: bool
    """Whether weight above `max_weight` goes to the other assets rather than to cash."""
    whole_shares: bool
    spreads: bool
    """Whether weight asked for in an absent asset goes to the others meanwhile, rather than to cash."""


class Broker:
    """Account i stands at the close of row `days[i]`. Each of the three steps moves all on by one day."""

    def __init__(self, quotes: Quotes, constraints: Constraints, count: int) -> None:
        self.quotes, self.constraints = quotes, constraints
        self.execution = execution = quotes.execution
        rate, max_gross = execution.fee + execution.slippage, execution.max_gross
        self.accounts = Accounts(count, quotes.marks.shape[1], rate, max_gross)
        self.orders = OpenOrders(*self.accounts.shares.shape)
        self.days = np.zeros(count, dtype=np.int64)
        self.prices = quotes.marks[self.days]
        self.equity = np.zeros(count)
        self.refused = np.zeros(count, dtype=bool)
        self.ruined = np.zeros(count, dtype=bool)
        self._unscaled = np.zeros_like(self.prices)
        self._in_shares = False
        self.has_caps = bool(execution.max_weight or execution.max_turnover)
        self.borrows = execution.short or max_gross > 1

    def start(self, rows: Ints, days: Ints) -> None:
        """Open these accounts afresh on these days."""
        capital, prices = self.execution.capital, self.quotes.marks[days]
        shares = np.zeros_like(prices)
        if self.execution.start == "equal-weight":
            shares = normalised(self.quotes.tradable[days]) * self.execution.leverage * capital / prices
        self.accounts.open(
            rows, capital, np.floor(shares) if self.constraints.whole_shares else shares, prices
        )
        self.days[rows], self.prices[rows], self.equity[rows] = days, prices, capital
        self.ruined[rows] = False
        self.orders.cancel(rows)
        self._unscaled[rows] = shares * prices / capital / self.execution.leverage

    @property
    def tradable(self) -> Bools:
        """What each account may choose from today."""
        return self.quotes.tradable.take(self.days, axis=0)

    @property
    def weights(self) -> Floats:
        """As drifted to this close."""
        return self.accounts.shares * self.prices / self.equity[:, None]

    def standing_weights(self) -> Floats:
        """The weights before any choice: leavers spread over the rest, and invested if that is required."""
        tradable = self.tradable
        weights = spread_over(self.weights, tradable)
        if self.constraints.fully_invested:
            return np.where(gross(weights) > 0, weights, normalised(tradable) * self.execution.leverage)
        return weights

    def step_weights(self, target: Floats, holding: Bools | None = None) -> None:
        """Trade to `target`, which is before leverage. Accounts marked in `holding` choose no trade.

        What cannot be traded today is traded when it can, unless a new target has replaced it by then.
        """
        if (volatility := self.quotes.volatility) is not None:
            target, holding = self._scaled(volatility, target, holding), None
        target = target * self.execution.leverage
        absent = None
        if not self.quotes.regular:
            asked, tradable = target, self.tradable
            absent = asked * ~tradable
            target = spread_over(asked, tradable) if self.constraints.spreads else asked - absent
        if self.has_caps:
            target, holding = self._apply_caps(target, holding)
        if holding is not None and self.constraints.fully_invested:
            target, holding = self._invest(target, holding)
        if (stopped := self._stopped()) is not None:
            target = np.where(stopped[:, None], 0, target)
            absent = None if absent is None else np.where(stopped[:, None], 0, absent)
            holding = None if holding is None else holding & ~stopped
        fills = self.quotes.fills.take(self.days, axis=0)
        if absent is None:
            self.accounts.rebalance(target, fills, None if holding is None else holding[:, None])
        else:
            self._rebalance_around_gaps(target, absent, fills, holding)
        self._next_close()

    def step_hold(self) -> None:
        """Choose no trade. Open orders are filled, leavers are sold, and the rules on risk still act."""
        quotes = self.quotes
        ruled = quotes.halted is not None or quotes.volatility is not None
        if self._in_shares:
            self.step_orders(np.zeros_like(self.prices))
        elif not ruled and (quotes.regular or not self._must_trade().any()):
            self.accounts.hold()
            self._next_close()
        else:
            self.step_weights(np.zeros_like(self.prices), np.ones_like(self.ruined))

    def step_orders(self, orders: Floats) -> None:
        """Buy and sell these numbers of shares, as far as holdings and buying power allow.

        An order waits for a price until another for that asset replaces it.
        """
        quotes, shares, self._in_shares = self.quotes, self.accounts.shares, True
        if not quotes.regular:
            orders = np.where(orders == 0, self.orders.shares, orders)
        if (stopped := self._stopped()) is not None:
            orders = np.where(stopped[:, None], -shares, orders)
        if not quotes.regular:
            fillable = quotes.fillable[self.days]
            sold = np.where(quotes.leaving[self.days], shares, 0)
            self.orders.shares = orders * ~fillable + sold * ~quotes.listed[self.days]
            self.orders.waiting = self.orders.shares != 0
            orders = orders * fillable - sold
        self.accounts.order(orders, quotes.fills.take(self.days, axis=0), self.execution.short)
        self._next_close()

    def step_positions(self, shares: Floats) -> None:
        """Trade to these numbers of shares. NaN leaves an asset, and any open order for it, as it is."""
        self.orders.shares[:, ~np.isnan(shares)] = 0
        self.step_orders(np.nan_to_num(shares - self.accounts.shares))

    def _scaled(self, volatility: VolatilityTarget, target: Floats, holding: Bools | None) -> Floats:
        """The strategy runs an unscaled portfolio on paper, which the account follows at every close."""
        if holding is not None:
            target = np.where(holding[:, None], volatility.drifted(self._unscaled, self.days), target)
        self._unscaled = np.array(target)
        if self.constraints.spreads:
            target = spread_over(target, self.tradable)
        return volatility.scaled(target, self.days)

    def _rebalance_around_gaps(
        self, target: Floats, absent: Floats, fills: Floats, holding: Bools | None
    ) -> None:
        """Trade what has a price, and leave orders open for the rest."""
        orders, tradable, frozen = self.orders, self.tradable, self.quotes.frozen.take(self.days, axis=0)
        if holding is None and not frozen.any() and not absent.any():
            orders.cancel(slice(None))
            self.accounts.rebalance(target, fills)
            return
        now, wanted = self._weights_at(fills), self._with_absent(target, absent)
        choosing, kept = (True, frozen) if holding is None else (~holding[:, None], frozen | holding[:, None])
        np.copyto(orders.in_cash, not self.constraints.spreads and absent != 0, where=choosing)
        if holding is not None and (forced := holding & self._must_trade()).any():
            rows = forced[:, None]
            choosing = choosing | rows
            standing, possible = self._standing_orders(now, fills, forced)
            target, wanted = np.where(rows, possible, target), np.where(rows, standing, wanted)
            kept = np.where(rows, frozen | (np.abs(possible - now) < _SAME_WEIGHT), kept)
        waiting = (wanted != 0) & ~tradable | frozen & (np.abs(target - now) > _SAME_WEIGHT)
        orders.note(choosing, wanted, fills, waiting)
        self.accounts.rebalance(target, fills, kept if kept.any() else None)

    def _with_absent(self, target: Floats, absent: Floats) -> Floats:
        """The target as it would be if the absent assets could be held."""
        if self.constraints.spreads:
            target = normalised(target) * (gross(target) - gross(absent)).clip(min=0)
        return target + absent

    def _standing_orders(self, now: Floats, fills: Floats, rows: Bools) -> tuple[Floats, Floats]:
        """What accounts that choose nothing still want, and as much of it as can be held today."""
        orders, tradable, leaving = self.orders, self.tradable, self.quotes.leaving[self.days]
        ordered = np.asarray(orders.waiting.any(axis=1))
        orders.in_cash[rows & ~ordered] = False
        orders.in_cash &= self.accounts.shares == 0
        wanted = np.where(ordered[:, None], orders.wanted(fills, self.accounts.shares != 0), now)
        # An asset that leaves the universe is sold for good; one that lacks prices is bought back.
        wanted = spread_over(wanted, ~(leaving & self.quotes.listed[self.days]) | orders.in_cash)
        possible = spread_over(wanted * (tradable | ~orders.in_cash), ~leaving)
        return wanted, self._capped(possible)

    def _weights_at(self, prices: Floats) -> Floats:
        return self.accounts.shares * prices / self.accounts.value(prices)[:, None]

    def _must_trade(self) -> Bools:
        """The accounts that hold a leaver, or have an open order that can be filled or has lapsed."""
        quotes, days, held = self.quotes, self.days, self.accounts.shares != 0
        due = quotes.leaving[days] & held | self.orders.waiting & quotes.due[days]
        return np.asarray(due.any(axis=1))

    def _apply_caps(self, target: Floats, holding: Bools | None) -> tuple[Floats, Bools | None]:
        max_weight, max_turnover = self.execution.max_weight or np.inf, self.execution.max_turnover or np.inf
        current = self.standing_weights()
        if self.execution.infeasible == "refuse":
            refused = too_large(target, self.weights, max_weight) | too_far(target, current, max_turnover)
            self.refused = refused if holding is None else refused & ~holding
            return target, refused if holding is None else refused | holding
        target = self._capped(target)
        if self.execution.max_turnover:
            target = within_turnover(target, self._capped(current), current, max_turnover)
        return target, holding

    def _capped(self, weights: Floats) -> Floats:
        cap = self.execution.max_weight
        return capped(weights, cap, self.tradable, self.constraints.refills) if cap else weights

    def _invest(self, target: Floats, holding: Bools) -> tuple[Floats, Bools]:
        """An account that must be invested cannot hold on to cash alone."""
        forced = holding & ~self.accounts.shares.any(axis=1)
        if forced.any():
            target = np.where(forced[:, None], self._capped(self.standing_weights()), target)
        return target, holding & ~forced

    def _stopped(self) -> Bools | None:
        """The accounts that must be in cash, or None if none can be."""
        if self.quotes.halted is not None:
            return self.quotes.halted[self.days] | self.ruined
        return self.ruined if self.borrows else None

    def _next_close(self) -> None:
        self.days = self.days + 1
        self.prices = self.quotes.marks.take(self.days, axis=0)
        if self.borrows:
            self._charge_borrowing()
        self.equity = self.accounts.value(self.prices)
        if self.borrows:
            self._close_ruined()

    def _charge_borrowing(self) -> None:
        shorted = np.vecdot(np.maximum(-self.accounts.shares, 0), self.prices)
        borrowed = np.maximum(-self.accounts.cash, 0)
        annual = shorted * self.execution.borrow_fee + borrowed * self.execution.financing_rate
        self.accounts.charge(annual / self.quotes.periods_per_year)

    def _close_ruined(self) -> None:
        remnant = _RUIN * self.execution.capital
        rows = (self.equity <= remnant).nonzero()[0]
        if len(rows):
            self.accounts.open(rows, remnant, np.zeros_like(self.prices[rows]), self.prices[rows])
            self.equity[rows], self.ruined[rows] = remnant, True
