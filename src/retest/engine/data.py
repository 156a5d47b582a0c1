"""What a strategy can see: a setup's market and features, on one version of the data."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from retest.base.files import content_hash
from retest.engine.altered import altered_after
from retest.engine.kind import Kind
from retest.engine.market.features import FeatureValues, build_features
from retest.engine.market.prices import read_market
from retest.engine.market.substitutes import with_substitutes
from retest.engine.market.tables import stamps_of
from retest.engine.market.types import Bools, Tables, Window
from retest.engine.market.universe import with_universe
from retest.engine.market.windows import days_in
from retest.errors import BadInput
from retest.spec.model import Effect
from retest.spec.setup import Setup

# In days × assets. Larger altered markets are built again for each seed, to spare memory.
_LARGEST_KEPT = 1_000_000


class MarketData:
    """Features are computed on first use, so that a baseline pays for none. `setup` lists its tickers."""

    def __init__(self, setup: Setup, name: str, tables: Tables, placebo_seed: int | None = None) -> None:
        self.setup, self.name, self.tables, self.placebo_seed = setup, name, tables, placebo_seed
        strategy = setup.strategy(name)
        self.listed_features = (*setup.features, *strategy.extra_features)
        if placebo_seed is not None and not self.listed_features:
            raise BadInput(f"Strategy {name!r} has no features for a placebo to shuffle. Drop that control.")
        exit_after = setup.execution.changed(setup.test_execution, strategy.execution).exit_after
        market = read_market(tables, str(setup.prices), setup.tickers or (), setup.dividends)
        market = replace(market, exit_after=exit_after)
        if setup.test_substitutes:
            market = with_substitutes(market, tables, setup)
        own = cast(Kind, strategy.settings).market(market, tables, setup.dividends)
        self.setup_market = market
        """The setup's assets, even if the strategy trades others."""
        self.market = replace(own, exit_after=exit_after) if own else market
        if setup.universe and own is None:
            self.market = with_universe(self.market, tables, setup.universe)
        self.real_until: np.datetime64 | None = None
        """In altered data, the last row that is not."""
        self._is_late = False
        self._siblings: dict[str, MarketData] = {}
        self._altered: dict[tuple[int, bool], MarketData] = {}

    @cached_property
    def training_window(self) -> Window:
        """The plan's, or else every day before the test."""
        days, test = self.market.timeline.days, self.setup.test
        end = np.datetime64(test[0]) - np.timedelta64(1, "D") if test else days[-1]
        return tuple(map(str, self.setup.train or (days[0], end)))

    def training_days(self, window: Window | None = None) -> Bools:
        """Those of a window that are not held out. Scalers and thresholds are fitted on the plan's own."""
        return days_in(self.market.dates, window or self.training_window, self.setup.validation)

    @cached_property
    def features(self) -> list[FeatureValues]:
        """The setup's, then the strategy's own, measured as in training."""
        environment, training = self.setup.environment, self.training_days()
        execution = self.setup.execution.changed(self.setup.strategy(self.name).execution)
        market = replace(self.market, exit_after=execution.exit_after)
        return build_features(
            self.listed_features, environment, market, self.tables, training, self.placebo_seed
        )

    @property
    def used_features(self) -> list[FeatureValues]:
        """The features if anything has asked for them, and none if not."""
        return self.features if "features" in vars(self) else []

    @property
    def has_dated_features(self) -> bool:
        """Whether any feature is a dated column, whose `lag` no check can confirm."""
        return any(feature.data for feature in self.listed_features)

    def late(self) -> "MarketData":
        """With each dated column seen one period later: the delay control."""
        late = copy.copy(self)
        late._is_late, late._siblings = True, {}
        late.features = [
            replace(feature, values=np.vstack([feature.values[:1] * np.nan, feature.values[:-1]]))
            if listed.data
            else feature
            for feature, listed in zip(self.features, self.listed_features, strict=True)
        ]
        return late

    def sibling(self, setup: Setup, name: str) -> "MarketData":
        """What another strategy sees of this version of the data."""
        key = content_hash([name, setup.strategy(name).determining(Effect.TRAINING)])
        if key not in self._siblings:
            data = MarketData(setup, name, self.tables)
            data.real_until = self.real_until
            self._siblings[key] = data.late() if self._is_late else data
        return self._siblings[key]

    def until(self, end: np.datetime64) -> "MarketData":
        """For training: without the rows after a day or a bar, or the test's substitutes and rules."""
        tables = {name: table[stamps_of(table, end) <= end] for name, table in self.tables.items()}
        setup = self.setup.model_copy(update={"test_substitutes": {}, "test_execution": {}})
        return MarketData(setup, self.name, tables, self.placebo_seed)

    def altered_after(self, row: int, stops: bool = False) -> "MarketData":
        """With noise after a row of the market. If it `stops`, all values past the next row are blank."""
        if (row, stops) in self._altered:
            return self._altered[row, stops]
        dates = self.market.dates
        tables = altered_after(self.tables, dates[row], row, dates[row + 1] if stops else None)
        altered = MarketData(self.setup, self.name, tables, self.placebo_seed)
        altered.real_until = dates[row]
        if self.market.close.size <= _LARGEST_KEPT:
            self._altered[row, stops] = altered
        return altered
