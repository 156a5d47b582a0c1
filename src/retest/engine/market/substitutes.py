"""Testing on another ticker than was trained on, such as a fund in place of its index."""

from dataclasses import replace

from retest.engine.market.prices import BARS, Market, read_market, tickers_of
from retest.engine.market.types import Tables
from retest.engine.market.windows import span_of
from retest.errors import BadInput
from retest.spec.setup import Setup


def with_substitutes(market: Market, tables: Tables, setup: Setup) -> Market:
    """After the test's first decision, each substitute's bars carry on from its original's price there."""
    assert setup.test is not None and setup.prices is not None
    tickers_of(tables, setup.prices, list(setup.test_substitutes))
    first = span_of(market.dates, setup.test).first
    bars = {bar: getattr(market, bar).copy() for bar in BARS}
    for asset, ticker in enumerate(market.tickers):
        if (substitute := setup.test_substitutes.get(ticker)) is None:
            continue
        if substitute.ticker in market.tickers:
            raise BadInput(f"{substitute.ticker} cannot be both an asset and a substitute. List `tickers`.")
        data = substitute.data or setup.prices
        other = read_market(tables, data, tickers_of(tables, data, [substitute.ticker]), setup.dividends)
        other = replace(other.on_days(market.dates), exit_after=market.exit_after)
        scale = market.last_close[first, asset] / other.listed_close[first, 0]
        if not scale > 0:
            raise BadInput(
                f"To take {ticker}'s place, {substitute.ticker} and it each need a price on "
                f"{market.dates[first]}. Add prices, or start the test later."
            )
        for bar, values in bars.items():
            values[first + 1 :, asset] = getattr(other, bar)[first + 1 :, 0] * (
                1 if bar == "volume" else scale
            )
    return market.with_bars(bars.values())
