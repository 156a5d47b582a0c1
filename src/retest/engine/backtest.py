"""Run a strategy through a window, one decision at each close."""

import numpy as np

from retest.engine.broker import Broker
from retest.engine.ledger import Ledger
from retest.engine.market.types import Floats, Window
from retest.engine.market.windows import Span, span_of
from retest.engine.targets import checked_positions, checked_targets
from retest.engine.task import Task
from retest.engine.view import Actions, Policy, Positions, Scored, View
from retest.stats.metrics.trading import SMALLEST_TRADE

# Decisions that stray less than this from their average hardly depend on what the strategy sees.
_LEAST_SPREAD = 0.02


def backtest(
    task: Task, policy: Policy, window: Window | Span, accounts: int = 1, testing: bool = True
) -> list[Ledger]:
    """One ledger per account. `testing` applies the setup's `test_execution`; validation runs without it.

    A ledger's flags are `ruined` (it lost everything), `non-finite-action`, `untradable-target` (weight
    asked for in an asset that could not be chosen stayed in cash), `unfilled-order` (an order waited
    for an asset that was not listed, or an asset was still to be bought at the end), `constant-action`
    and `never-trades`.
    """
    first, last = window if isinstance(window, Span) else span_of(task.market.dates, window)
    task.require_tradable(first, last)
    broker = task.broker(accounts, testing)
    broker.start(np.arange(accounts), np.full(accounts, first))
    journal = _Journal(broker, last - first)
    for step in range(last - first):
        view = View(task, broker, step)
        decision = policy.decide(view)
        if isinstance(decision, Scored):
            journal.scores[step], decision = decision.scores, decision.weights
        if decision is None:
            broker.step_hold()
        elif isinstance(decision, Actions):
            actions = np.reshape(decision.values, (accounts, *(task.action_space.shape or ())))
            journal.note_actions(step, actions.reshape(accounts, -1))
            task.action_rule.step(broker, actions)
        elif isinstance(decision, Positions):
            journal.note_targets(step, checked_positions(decision, view, task.name, broker))
            broker.step_positions(decision.shares)
        else:
            target = checked_targets(decision, view, task.name, broker.execution, accounts)
            journal.note_targets(step, target)
            broker.step_weights(target)
        journal.note_close(step + 1)
    return [journal.ledger(task, account, first) for account in range(accounts)]


class _Journal:
    """Arrays of accounts × closes, filled as the backtest goes."""

    def __init__(self, broker: Broker, steps: int) -> None:
        self.broker = broker
        accounts, assets = broker.prices.shape
        self.equity, self.cash, self.traded, self.fees = np.zeros((4, accounts, steps + 1))
        self.trades = np.zeros((accounts, steps + 1), dtype=np.int64)
        self.weights = np.zeros((accounts, steps + 1, assets))
        self.decided: dict[int, Floats] = {}
        self.scores: dict[int, Floats] = {}
        self.acted = self.targeted = False
        self.non_finite, self.untradable = np.zeros((2, accounts), dtype=bool)
        self.shares = broker.accounts.shares.copy()
        self.overdue = np.zeros(accounts, dtype=bool)
        self.note_close(0)

    def note_actions(self, step: int, actions: Floats) -> None:
        self.decided[step], self.acted = actions.astype(float), True
        self.non_finite |= ~np.isfinite(actions).all(axis=1)

    def note_targets(self, step: int, target: Floats) -> None:
        self.decided[step], self.targeted = target, True
        self.untradable |= ((target != 0) & ~self.broker.tradable & (self.shares == 0)).any(axis=1)

    def note_close(self, row: int) -> None:
        broker, accounts = self.broker, self.broker.accounts
        self.equity[:, row], self.cash[:, row] = broker.equity, accounts.cash
        self.traded[:, row], self.fees[:, row] = accounts.traded, accounts.costs
        self.weights[:, row] = broker.weights
        moved = np.abs(accounts.shares - self.shares) * broker.prices
        self.trades[:, row] = (moved > SMALLEST_TRADE * broker.equity[:, None]).sum(axis=1)
        self.shares = accounts.shares.copy()
        if row and not broker.quotes.regular:
            self.overdue |= (broker.orders.waiting & ~broker.quotes.listed[broker.days - 1]).any(axis=1)

    def ledger(self, task: Task, account: int, first: int) -> Ledger:
        closes = self.equity.shape[1]
        decisions = _by_step({step: made[account] for step, made in self.decided.items()}, closes - 1)
        # An ensemble that gave both actions and weights has changed its mind, and they have no one average.
        may_be_constant = not (task.kind.is_baseline or (self.acted and self.targeted))
        noticed = {
            "ruined": self.broker.ruined[account],
            "non-finite-action": self.non_finite[account],
            "untradable-target": self.untradable[account] and not task.kind.is_baseline,
            "unfilled-order": self.overdue[account]
            or (self.broker.orders.waiting & (self.shares == 0))[account].any(),
            "constant-action": may_be_constant
            and task.decision_spread(decisions, self.acted) < _LEAST_SPREAD,
            "never-trades": not task.kind.is_baseline and not self.trades[account].any(),
        }
        return Ledger(
            dates=task.market.dates[first : first + closes],
            tickers=task.market.tickers,
            equity=self.equity[account],
            cash=self.cash[account],
            traded=self.traded[account],
            fees=self.fees[account],
            trades=self.trades[account],
            weights=self.weights[account],
            decisions=decisions,
            scores=_by_step(self.scores, closes - 1) if self.scores else None,
            flags=tuple(flag for flag, raised in noticed.items() if raised),
        )


def _by_step(rows: dict[int, Floats], steps: int) -> Floats:
    table = np.full((steps, max(map(len, rows.values()), default=1)), np.nan)
    for step, row in rows.items():
        table[step, : len(row)] = row
    return table
