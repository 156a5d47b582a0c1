"""One strategy's problem in one setup: its data, rules, observations and actions."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import cast

import numpy as np
from gymnasium import spaces

from retest.base.timeline import Timeline
from retest.engine.actions import ActionRule, action_rule
from retest.engine.broker import Broker, Constraints
from retest.engine.data import MarketData
from retest.engine.env import BatchEnv, observation_space
from retest.engine.episodes import Episodes
from retest.engine.execution import execution_of, require_usable
from retest.engine.fits import Fits, Fitted
from retest.engine.kind import Kind
from retest.engine.market.features import FeatureValues
from retest.engine.market.prices import tickers_of
from retest.engine.market.types import Bools, Day, Floats, Tables, Window
from retest.engine.market.windows import Span, days_in, span_of, spans_of
from retest.engine.observation import Layout, Observer
from retest.engine.quotes import Quotes
from retest.engine.weights import variation
from retest.errors import BadInput
from retest.spec.model import Effect
from retest.spec.setup import Setup, Strategy
from retest.spec.system import Environment, Execution


class _AnyAgent(Kind):
    acts = True


def build_task(setup: Setup, name: str | None, tables: Tables, placebo_seed: int | None = None) -> "Task":
    """Without a name, the task is that of an agent which the setup does not list."""
    setup = setup.model_copy(update={"tickers": tickers_of(tables, str(setup.prices), setup.tickers)})
    if name is None:
        name, agent = "agent", Strategy.model_construct(kind="agent", settings=_AnyAgent())
        setup = setup.model_copy(update={"strategies": {name: agent}})
    return Task(setup, MarketData(setup, name, tables, placebo_seed))


class Task:
    """Made by `build_task`. Tasks that differ only in their rules or windows share their `data`."""

    def __init__(
        self, setup: Setup, data: MarketData, training_window: Window | None = None, fits: Fits | None = None
    ) -> None:
        self.setup, self.data, self.name = setup, data, data.name
        self.fits = fits
        """Set while a test is being checked."""
        self.market, self.tables, self.environment = data.market, data.tables, setup.environment
        self.strategy = setup.strategy(self.name)
        self.kind = cast(Kind, self.strategy.settings)
        self.training_window = training_window or data.training_window
        style = "shares" if self.environment.kind == "shares" else self.environment.actions
        kinds = [self.kind, *(cast(Kind, setup.strategy(name).settings) for name in self.kind.members)]
        actor = next((kind for kind in kinds if kind.acts), self.kind)
        self.acts = actor.acts
        """Whether its account takes the environment's actions: its own, or a member's."""
        self.action_style = actor.usual_actions if style == "auto" else style
        """`shares`, `softmax`, `direct` or `adjustments`."""
        self._quotes: dict[bool, Quotes] = {}

    def on(self, data: MarketData) -> "Task":
        """The same task on other data."""
        return Task(self.setup, data, self.training_window, self.fits)

    def fitted(self, key: Hashable, end: Day, fit: Callable[[], Fitted]) -> Fitted:
        """What `fit` makes of the data up to `end`: a copy, if this test has made it of the same rows."""
        real_until = self.data.real_until
        altered = real_until is not None and days_in(self.market.dates, (real_until, end)).sum() > 1
        return fit() if self.fits is None or altered else self.fits.get((self.name, key), fit)

    def trained_on(self, start: Day, end: Day) -> "Task":
        """The same task with other training days. Scalers stay those of the plan's training days."""
        return Task(self.setup, self.data, (start, end))

    def under(self, setup: Setup) -> "Task":
        """The same strategy in another setup, on the features already made if only the test differs."""
        tickers = tickers_of(self.tables, str(setup.prices), setup.tickers)
        setup = setup.model_copy(update={"tickers": tickers})
        ours, theirs = (
            (
                each.determining(Effect.TRAINING),
                (each.test, each.test_substitutes) if each.test_substitutes or not each.train else None,
                each.test_execution.get("exit_after"),
                each.strategy(self.name).determining(Effect.TRAINING),
            )
            for each in (self.setup, setup)
        )
        if ours == theirs and setup.data_names() <= self.tables.keys():
            return Task(setup, self.data)
        return build_task(setup, self.name, self.tables, self.data.placebo_seed)

    def sibling(self, name: str) -> "Task":
        """The task of another of the setup's strategies, on the same tables."""
        return Task(self.setup, self.data.sibling(self.setup, name), fits=self.fits)

    def cut(self, until: Day | None = None) -> "Task":
        """The same task on data that stops at `until`, or at the end of training."""
        start, end = self.training_window[0], self.training_window[1] if until is None else until
        self.trained_on(start, end).training_spans()
        return self.on(self.data.until(np.datetime64(end)))

    @cached_property
    def test(self) -> Span:
        """The rows of the test window."""
        assert self.setup.test is not None
        return span_of(self.market.dates, self.setup.test)

    @cached_property
    def test_timeline(self) -> Timeline:
        """The stamps of a test curve, from the close before the window."""
        return Timeline(self.market.dates[self.test.first : self.test.last + 1])

    def periods_per_year(self, testing: bool = True) -> float:
        """The plan's number, or else that of the test's or the training's own dates."""
        if self.setup.periods_per_year:
            return self.setup.periods_per_year
        if testing:
            return self.test_timeline.periods_per_year
        training = self.market.dates[days_in(self.market.dates, self.data.training_window)]
        return (Timeline(training) if len(training) > 1 else self.market.timeline).periods_per_year

    def execution(self, testing: bool = True) -> Execution:
        """The rules that bind it in the test, or in training."""
        return execution_of(self.setup, self.kind, self.strategy.execution, testing)

    def training_days(self) -> Bools:
        """Marks the market's days in the training window that are not held out."""
        return self.data.training_days(self.training_window)

    def training_spans(self) -> list[Span]:
        """The unbroken stretches of training returns, as rows of the market."""
        could_trade = np.r_[False, self.market.tradable[:-1].any(axis=1)]
        if spans := spans_of(self.training_days() & could_trade):
            return spans
        start, end = self.training_window
        raise BadInput(
            f"Training from {start} to {end} has no day with a tradable asset outside validation. "
            "Widen `train` or add prices."
        )

    def training_env(self, seeds: Sequence[int]) -> BatchEnv:
        """Account i is seed i. No later data is in reach."""
        past = self.cut()
        return past.env(past.training_spans(), seeds, self.environment, testing=False)

    def env(
        self, spans: Sequence[Span], seeds: Sequence[int], environment: Environment, testing: bool
    ) -> BatchEnv:
        """An environment whose episodes lie within `spans`."""
        broker, episodes = self.broker(len(seeds), testing), Episodes(spans, environment, seeds)
        return BatchEnv(broker, self.observer, self.action_rule, episodes, environment)

    def broker(self, accounts: int, testing: bool) -> Broker:
        """New accounts, under the rules of the test or of training."""
        if testing not in self._quotes:
            execution = self.execution(testing)
            require_usable(execution, self.action_style if self.acts else None, self.name)
            training, periods = self.data.training_days(), self.periods_per_year(testing)
            quotes = Quotes(self.market, self.data.setup_market, execution, training, periods)
            if testing and quotes.volatility and not quotes.volatility.known[self.test.first].any():
                raise BadInput(
                    f"`volatility_target` needs {execution.volatility_span} returns by "
                    f"{self.market.dates[self.test.first]}. Lower `volatility_span` or add earlier prices."
                )
            self._quotes[testing] = quotes
        shares, acts = self.action_style == "shares", self.acts
        no_cash = self.action_style == "adjustments" or not (shares or self.environment.cash)
        constraints = Constraints(
            fully_invested=acts and no_cash,
            refills=no_cash,
            whole_shares=acts and shares,
            spreads=self.kind.is_baseline,
        )
        return Broker(self._quotes[testing], constraints, accounts)

    def require_tradable(self, first: int, last: int) -> None:
        """Refuse rows on which nothing can be chosen."""
        dates = self.market.dates
        if not self.market.tradable[first:last].any():
            raise BadInput(
                f"Strategy {self.name!r} has no tradable asset from {dates[first]} to {dates[last]}. "
                "Add prices for those days, or loosen `universe`."
            )

    @property
    def features(self) -> list[FeatureValues]:
        """The setup's, then the strategy's own."""
        return self.data.features

    def feature(self, name: str) -> FeatureValues:
        """One of them."""
        for feature in self.features:
            if feature.name == name:
                return feature
        raise BadInput(
            f"Strategy {self.name!r} asks for the feature {name!r}. List it in the setup's `features`."
        )

    @cached_property
    def observer(self) -> Observer:
        """What turns the market and an account into an observation."""
        return Observer(
            self.market,
            self.features,
            self.environment.window,
            shares=self.action_style == "shares",
            cash=self.environment.cash and self.action_style != "adjustments",
            mask=self.setup.universe is not None or self.action_style == "direct",
        )

    @property
    def layout(self) -> Layout:
        """The blocks of an observation."""
        return self.observer.layout

    @property
    def observation_space(self) -> spaces.Box:
        """Of one account."""
        return observation_space(self.layout)

    @cached_property
    def action_rule(self) -> ActionRule:
        """What turns an action into orders."""
        short = self.execution(testing=False).short
        return action_rule(self.action_style, self.environment, len(self.market.tickers), short)

    @property
    def action_space(self) -> spaces.Box | spaces.Discrete[np.int64]:
        """Of one account."""
        return self.action_rule.space

    def decision_spread(self, decisions: Floats, acted: bool | None = None) -> float:
        """How far a ledger's decisions stray from their average: 0 if constant, about 1 if always new."""
        made = decisions[~np.isnan(decisions).all(axis=1)]
        if not len(made):
            return 0
        acted = self.acts if acted is None else acted
        return self.action_rule.variation(made) if acted else variation(made)
