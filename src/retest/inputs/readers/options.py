"""What a user can say about a file that the file does not say itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeAlias, get_args

from retest.errors import BadInput

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "Path | str | pd.DataFrame | pd.Series[Any]"
"""A table: a file, or a pandas object that is read as its file would be."""
DecimalMark = Literal["point", "comma"]
Separator = Literal["tab", "semicolon", "bar", "comma"]
Unit = Literal["percent", "fraction"]
DateOrder = Literal["day-first", "month-first"]
Seams = Literal["shared", "separate"]
NearOne = Literal["equity", "growth"]


def _check_choices(options: object, **kinds: object) -> None:
    for name, kind in kinds.items():
        if (given := getattr(options, name)) not in (None, *get_args(kind)):
            raise BadInput(f"{name} cannot be {given!r}. Give one of {', '.join(get_args(kind))}.")


@dataclass(frozen=True)
class Spelling:
    """Settles what a file leaves ambiguous. What a file shows clearly is always read as it shows."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    separator: Separator | None = None
    """Overrides the one that is detected."""
    encoding: str | None = None
    """Overrides the one that is detected."""
    time_zone: str | None = None
    """Unix times, and times that name their zone, are put on this zone's clock."""
    unit: Unit | None = None
    """Of returns, weights and metrics that carry no % sign."""
    map: Mapping[str, str] = field(default_factory=dict)
    """For a field, such as `close`, the column that holds it: its name, or its position from 1."""
    near_one: NearOne | None = None
    """What a curve's values near 1 are, where no name says: the account, or each period's 1 + return."""

    def __post_init__(self) -> None:
        _check_choices(
            self, decimal=DecimalMark, date_order=DateOrder, separator=Separator, unit=Unit, near_one=NearOne
        )


@dataclass(frozen=True)
class CurveOptions:
    """Which curves to take from a set of files."""

    columns: tuple[str, ...] = ()
    """Names of columns, or of strategies in a long table; `*` matches anything."""
    baseline_column: str | None = None
    returns: bool = False
    """Columns hold simple returns, unless their name says that they hold equity."""
    join: bool = False
    """The files, or the parts of a long table, are consecutive stretches of one run."""
    start: date | None = None
    end: date | None = None
    """Keep the returns dated from `start` to `end`, both included."""
    spelling: Spelling = Spelling()
    dates: "Source | None" = None
    """Any dated table, for curves that have no dates."""
    seams: Seams | None = None
    """Whether an undated file that starts with the last value of the one before shares that day with it.

    Between dated files, `separate` accepts a pause of any length.
    """
    part: str | None = None
    """Chooses among the parts of a long table, where `*` matches anything; or else names the curves' part."""

    def __post_init__(self) -> None:
        """Takes a lone name for `columns`, and days as text or timestamps."""
        columns = (self.columns,) if isinstance(self.columns, str) else tuple(map(str, self.columns or ()))
        object.__setattr__(self, "columns", columns)
        for name in ("start", "end"):
            try:
                if (day := getattr(self, name)) is not None:
                    object.__setattr__(self, name, date.fromisoformat(str(day)[:10]))
            except ValueError:
                raise BadInput(f"{name} cannot be {day!r}. Write a day as 2024-01-31.") from None
        _check_choices(self, seams=Seams)

    def changed(self, **keywords: Any) -> Self:
        """With other values for its fields, and for those of its `spelling`."""
        spelled = {each.name: keywords.pop(each.name) for each in fields(Spelling) if each.name in keywords}
        if unknown := set(keywords) - {each.name for each in fields(self)}:
            known = ", ".join(each.name for each in (*fields(self), *fields(Spelling)))
            raise BadInput(f"There is no option {min(unknown)!r}. The options are {known}.")
        return replace(
            self, **keywords | {"spelling": replace(keywords.get("spelling", self.spelling), **spelled)}
        )
