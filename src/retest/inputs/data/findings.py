"""The defects that lie inside the windows of a plan, which must accept each with a reason."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from fnmatch import fnmatchcase
from functools import cache

import numpy as np
import pandas as pd

from retest.base.timeline import Stamps
from retest.base.words import listed
from retest.inputs.data.defects import Defect, absent, column_defects, price_defects
from retest.records.data import DataFinding

_MOST_NAMED = 5
# Monthly figures of an asset begin up to a month after its prices do.
_SETTLING_IN = timedelta(35)


@dataclass(frozen=True)
class Use:
    """A window of a data set that a setup reads."""

    setup: str
    data: str
    prices: str
    """The setup's prices, which set its calendar and its assets."""
    tickers: tuple[str, ...] | None
    start: date
    end: date
    column: str = ""
    """Empty for prices."""
    lookback: int | None = 0
    """Periods before `start` that are read too. None for all of them."""
    lag: int = 0
    needs_all: bool = True
    """Whether the result is changed by an asset that has no prices in part of the window, or in all of it."""


def findings_in(tables: Mapping[str, pd.DataFrame], uses: Iterable[Use]) -> dict[str, list[DataFinding]]:
    """By data set, oldest first. Uses of data that `tables` lacks are passed over."""

    @cache
    def defects(data: str, column: str) -> list[Defect]:
        table = tables[data]
        if (column or "close") not in table:
            return []
        return list(column_defects(table, column) if column else price_defects(table))

    @cache
    def calendar(data: str) -> Stamps:
        return np.asarray(tables[data]["date"].unique(), "datetime64[s]")

    setups: dict[str, dict[Defect, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for use in uses:
        if use.data in tables and use.prices in tables:
            start, found = _first_day(use, calendar(use.prices)), defects(use.data, use.column)
            if use.column:
                touched = _in_column(use, start, found, defects(use.prices, ""))
            else:
                touched = _in_prices(use, start, found)
            for defect in touched:
                setups[use.data][defect][use.setup] = None
    return {data: _grouped(found) for data, found in setups.items()}


def with_reasons(findings: Iterable[DataFinding], accept: Mapping[str, str]) -> tuple[DataFinding, ...]:
    """Each finding with the reason given for its id, or else for a pattern such as `ends-*`."""

    def reason(name: str) -> str | None:
        patterns = (why for pattern, why in accept.items() if fnmatchcase(name, pattern))
        return (accept.get(name) or next(patterns, "")).strip() or None

    return tuple(finding.model_copy(update={"reason": reason(finding.id)}) for finding in findings)


def _first_day(use: Use, calendar: Stamps) -> date:
    if use.lookback is None:
        return date.min
    at = int(np.searchsorted(calendar, np.datetime64(use.start, "s")))
    reach: date = calendar[np.clip(at - use.lookback, 0, len(calendar) - 1)].astype("datetime64[D]").item()
    return min(use.start, reach) if use.lookback else use.start


def _in_prices(use: Use, start: date, defects: list[Defect]) -> Iterator[Defect]:
    for defect in defects:
        if use.tickers is not None and defect.ticker not in use.tickers:
            continue
        if defect.kind == "starts":
            matters = use.needs_all and use.start <= defect.until
        elif defect.kind == "ends":
            matters = defect.since <= use.end and (use.needs_all or use.start <= defect.last)
        else:
            matters = defect.since <= use.end and start <= defect.until
        if matters:
            yield defect


def _in_column(use: Use, start: date, defects: list[Defect], of_prices: list[Defect]) -> Iterator[Defect]:
    """An asset's column is needed only while the asset has prices."""
    firsts, lasts = ({d.ticker: d.first for d in of_prices if d.kind == kind} for kind in ("starts", "ends"))
    assets = [ticker for ticker in firsts if use.tickers is None or ticker in use.tickers]
    needed = {ticker: (firsts[ticker] + _SETTLING_IN, lasts[ticker]) for ticker in assets}
    if not (covered := {defect.ticker for defect in defects}) or not needed:
        return
    # As in the engine, a table without tickers, or with one that is no asset, is for the whole market.
    if len(covered) == 1 and covered.isdisjoint(assets):
        needed = {min(covered): (min(firsts[ticker] for ticker in assets), date.max)}
    lag = timedelta(use.lag)
    for defect in [*defects, *(absent(ticker, use.column) for ticker in needed.keys() - covered)]:
        first, last = needed.get(defect.ticker, (date.max, date.min))
        first, last = max(first, use.start if defect.kind == "starts" else start), min(last, use.end)
        if first <= last and defect.since <= last - lag and first - lag <= defect.until:
            yield defect


def _grouped(setups: Mapping[Defect, Iterable[str]]) -> list[DataFinding]:
    """The same defect in several tickers or columns is one finding."""
    groups: dict[tuple[date, str, str], list[Defect]] = defaultdict(list)
    for defect in sorted(setups, key=lambda d: (d.first, d.kind, d.words, d.column, d.ticker)):
        groups[defect.first, defect.kind, defect.words].append(defect)
    findings = []
    for group in groups.values():
        defect = group[0]
        columns, tickers = (sorted({getattr(d, key) for d in group} - {""}) for key in ("column", "ticker"))
        named = [names[0] for names in (columns, tickers) if len(names) == 1]
        subject = " of ".join(_some(names) for names in (columns, tickers) if names)
        findings.append(
            DataFinding(
                id="-".join([defect.kind, *named, *([] if defect.kind == "absent" else [str(defect.first)])]),
                kind=defect.kind,
                tickers=tuple(tickers),
                sentence=f"{subject}: {defect.words}.",
                setups=tuple(dict.fromkeys(setup for d in group for setup in setups[d])),
            )
        )
    return findings


def _some(names: list[str]) -> str:
    return listed((" ".join(name.split()) for name in names), _MOST_NAMED)
