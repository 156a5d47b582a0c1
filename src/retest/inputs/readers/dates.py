"""Dates and times as people and programs write them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from retest.base.timeline import Stamps
from retest.inputs.readers.options import DateOrder

_EARLIEST, _LATEST = np.datetime64("1700-01-01"), np.datetime64("2200-01-01")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TWO_WAYS = r"(?P<first>\d{1,2})[-/.](?P<second>\d{1,2})[-/.](?:\d{4}|\d{2})"
_WHOLE_MONTH = rf"\d{{4}}[-/]\d{{2}}|{_MONTH}[- ]\d{{4}}"
# Forms that pandas does not parse, each with one that it does.
_RESPELLED = {
    r"(\d{4})[年년.] ?(\d\d?)[月월.] ?(\d\d?)[日일.]": r"\1-\2-\3",
    r"(\d{4})[Mm年]0?(\d)月?": r"\1-0\2",
    r"(\d{4})[Mm年](1\d)月?": r"\1-\2",
    r"(\d\d)/(\d{4})": r"\2-\1",
    **{rf"(\d{{4}})[- ]?[Qq]{n}": rf"\1-{3 * n:02}" for n in range(1, 5)},
}
_DAY = "|".join(
    [
        r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}",
        _WHOLE_MONTH,
        _TWO_WAYS,
        rf"(?:[a-z]+,? )?\d{{1,2}}(?:st|nd|rd|th)?[-/. ]+{_MONTH}[-/, ]+(?:\d{{4}}|\d{{2}})",
        rf"(?:[a-z]+,? )?{_MONTH}[- ]\d{{1,2}}(?:st|nd|rd|th)?[-, ]+\d{{4}}",
        rf"\d{{4}}[- ]{_MONTH}[- ]\d{{1,2}}",
    ]
)
CLOCK = r"(?P<hours>\d{1,2}):(?P<minutes>\d\d)(?::(?P<seconds>\d\d))?(?:[.,]\d+)? ?(?P<half>[AaPp][Mm])?"
_OFFSET = r" ?(?P<zone>Z|UTC|GMT)?(?:(?P<zone_hours>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?"
_BEFORE_TIME = r"(?:T|,? +)"
_TIME = _BEFORE_TIME + r"\d{1,2}:\d\d.*$"
LOOKS_LIKE_DATE = re.compile(rf"(?:{_DAY}|{'|'.join(_RESPELLED)})(?:{_TIME})?", re.IGNORECASE)

COMPACT_DAY = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"
COMPACT_MONTH = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])"
YEAR = r"(?:19|20)\d\d"
_SERIAL = r"[2-6]\d{4}(?:\.\d+)?"
# Numbers are dates only in a column that is named as one; their length tells the convention.
_NUMERIC: dict[str, dict[str, Any]] = {
    COMPACT_DAY: {"format": "%Y%m%d"},
    COMPACT_MONTH: {"format": "%Y%m"},
    YEAR: {"format": "%Y"},
    _SERIAL: {"unit": "D"},
    r"\d{9,10}(?:\.\d+)?": {"unit": "s"},
    r"\d{12,13}(?:\.\d+)?": {"unit": "ms"},
    r"\d{15,16}": {"unit": "us"},
    r"\d{18,19}": {"unit": "ns"},
}


@dataclass(frozen=True)
class Moments:
    """Seconds on the clock, as written, and NaT where a cell is not a date."""

    clock: Stamps
    offsets: NDArray[np.float64]
    """Minutes ahead of UTC; NaN where a cell does not say."""
    unix: bool

    def in_zone(self, zone: str) -> Stamps:
        """On that zone's clock. A cell that names no zone stays as written."""
        utc = self.clock - np.nan_to_num(self.offsets).astype("timedelta64[m]")
        local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy("datetime64[s]")
        return np.where(np.isnan(self.offsets), self.clock, local)

    def may_be_local_midnights(self) -> bool:
        """Whether these UTC times, one a day, could be the midnights that start the next day further east."""
        days = self.clock.astype("datetime64[D]")
        minutes = (self.clock - days) / np.timedelta64(1, "m")
        # The day on which the clocks go forward has 23 hours.
        if (self.offsets != 0).any() or (np.diff(np.unique(self.clock)) < np.timedelta64(23, "h")).any():
            return False
        # A day later, Monday to Friday would be Tuesday to Saturday, which no market keeps.
        is_week = np.is_busday(days).all() and (
            np.is_busday(days, "Fri").any() or (not self.unix and len(days) < 5)
        )
        late = minutes >= 10 * 60
        # London's midnight is UTC's own in winter.
        mostly_late = late.any() and (late | (minutes == 0)).mean() > 0.5
        return bool(not is_week and (minutes % 15 == 0).all() and mostly_late)


def numeric_convention(cell: str) -> str | None:
    """The pattern of the convention under which this number is a date."""
    return next((pattern for pattern in _NUMERIC if re.fullmatch(pattern, cell)), None)


def possible_orders(cells: pa.Array) -> list[DateOrder]:
    """Two if the days can be read in two ways that differ; else the first that a day rules in."""
    parts = pc.extract_regex(cells, f"^{_TWO_WAYS}(?:{_TIME})?$").drop_null()
    first, second = (np.asarray(parts.field(n).cast(pa.int8())) for n in range(2))
    if (decisive := np.flatnonzero((first > 12) != (second > 12))).size:
        return ["day-first" if first[decisive[0]] > 12 else "month-first"]
    return ["day-first", "month-first"] if (first != second).any() else ["month-first"]


def parse(cells: pa.Array, order: DateOrder, epoch: datetime) -> Moments:
    """Cells in that order, and in the first cell's convention. `epoch` is day 0 of serial numbers."""
    # The usual ISO form needs none of what follows.
    with suppress(pa.ArrowInvalid):
        clock = np.asarray(cells.cast(pa.timestamp("us"))).astype("datetime64[s]")
        return Moments(_in_range(clock), np.full(len(cells), np.nan), unix=False)
    written = pc.replace_substring_regex(cells, _TIME, "").dictionary_encode()
    convention = numeric_convention(written.dictionary[0].as_py())
    clock = _days(written.dictionary, convention, order, epoch)[np.asarray(written.indices)]
    if convention not in (None, _SERIAL, COMPACT_DAY, COMPACT_MONTH, YEAR):
        return Moments(clock, np.zeros(len(cells)), unix=True)
    time = pc.extract_regex(cells, _BEFORE_TIME + CLOCK + _OFFSET)
    if time.null_count == len(time):
        return Moments(clock, np.full(len(cells), np.nan), unix=False)

    def number(name: str, absent: float = 0) -> NDArray[np.float64]:
        text = time.field(name)
        return np.asarray(pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64()).fill_null(absent))

    half = np.asarray(pc.utf8_lower(time.field("half")))
    hours = np.where(half == "", number("hours"), number("hours") % 12 + 12 * (half == "pm"))
    clock = clock + (3600 * hours + 60 * number("minutes") + number("seconds")).astype("timedelta64[s]")
    ahead = np.where(
        np.asarray(pc.equal(time.field("zone"), "")), number("zone_hours", np.nan), number("zone_hours")
    )
    return Moments(clock, 60 * ahead + np.copysign(number("zone_minutes"), ahead), unix=False)


def _days(days: pa.Array, convention: str | None, order: DateOrder, epoch: datetime) -> Stamps:
    for pattern, iso in _RESPELLED.items():
        days = pc.replace_substring_regex(days, f"^{pattern}$", iso)

    def where(pattern: str) -> NDArray[np.bool_]:
        return np.asarray(pc.match_substring_regex(days, f"(?i)^(?:{pattern})$"))

    how = _NUMERIC[convention] if convention else {"format": "mixed", "dayfirst": order == "day-first"}
    # pandas would swap day and month in a cell that is impossible in the given order.
    month_above_12 = r"\d{1,2}[-/.]" * (order == "day-first") + r"(?:1[3-9]|[23]\d)[-/.]\d+(?:[-/.]\d+)?"
    # A spreadsheet of another locale converts the days up to 12, wrongly, and leaves the others as text.
    two_ways = where(_TWO_WAYS)
    is_day = where(convention) if convention else where(_DAY) & ~where(month_above_12)
    cells = pc.if_else(is_day & (two_ways == two_ways[0]), days, None)
    values = np.asarray(cells.cast(pa.float64()) if "unit" in how else cells)
    origin = epoch if convention == _SERIAL else "unix"
    parsed = pd.to_datetime(values, errors="coerce", cache=False, origin=origin, **how).round("s")
    # A year of two digits is never in the future.
    if (future := (parsed.year > datetime.now().year) & ~where(r".*\d{4}.*")).any():
        parsed = parsed.where(~future, parsed - pd.DateOffset(years=100))
    # What is written of a whole month or year is known at its end.
    if convention == YEAR:
        parsed += pd.offsets.YearEnd(0)
    if (months := where(f"{_WHOLE_MONTH}|{COMPACT_MONTH}")).any():
        parsed = parsed.where(~months, parsed + pd.offsets.MonthEnd(0))
    return _in_range(parsed.to_numpy("datetime64[s]"))


def _in_range(stamps: Stamps) -> Stamps:
    return np.where((stamps >= _EARLIEST) & (stamps < _LATEST), stamps, np.datetime64("NaT", "s"))
