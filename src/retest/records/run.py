"""One run: what a strategy did in one setup with one seed."""

from dataclasses import field
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, ConfigDict, Field, JsonValue, SkipValidation
from pydantic.dataclasses import dataclass

from retest.base.result import Result
from retest.records.training import TrainingRecord, TuningRecord
from retest.stats.regression import FactorFit

if TYPE_CHECKING:
    import pandas as pd

Source = Literal["run", "weights", "curve", "metrics"]
"""Made by retest; imported decisions of any kind, traded by retest; an imported curve; imported figures."""
Count = Annotated[int, Field(ge=0, lt=2**63)]
_Hashes = Annotated[tuple[str, ...], BeforeValidator(lambda one: (one,) if isinstance(one, str) else one)]


class RunKey(NamedTuple):
    """`seed` is None without randomness. `variant` names a control: untrained, placebo, delay-1, delay-2."""

    setup: str
    strategy: str
    seed: int | None = None
    variant: str = ""
    part: str = ""

    def __str__(self) -> str:
        seed = "" if self.seed is None else f" seed {self.seed}"
        variant = f" ({self.variant})" if self.variant else ""
        return "/".join(filter(None, (self.setup, self.part, self.strategy))) + seed + variant

    @property
    def group(self) -> "RunKey":
        """What all seeds and controls of one strategy, in one part of one setup, have in common."""
        return RunKey(self.setup, self.strategy, part=self.part)

    @property
    def order(self) -> tuple[str, str, str, str, int]:
        """For sorting, which a seed of None would break."""
        return self.setup, self.part, self.strategy, self.variant, -1 if self.seed is None else self.seed


class Checks(Result):
    """What the engine noticed about a run."""

    look_ahead: Literal["passed", "failed", "not-checked"] = "not-checked"
    look_ahead_detail: str = ""
    flags: tuple[str, ...] = ()


class SampledWeights(Result):
    """The holdings at a few `rows` of the curve, for the figure. `values` is rows × assets."""

    assets: tuple[str, ...]
    rows: tuple[Count, ...]
    values: tuple[tuple[float, ...], ...]
    gains: dict[str, float] = Field(default_factory=dict)
    """By asset, the sum over all periods of its weight times its return above the average asset's."""


class ProgramRecord(Result):
    """How an outside program was run. Paths keep their placeholders."""

    arguments: tuple[str, ...]
    commit: str | None = None
    local_changes: str = ""
    """Source files that differ from that commit."""
    outputs_sha256: dict[str, str] = Field(default_factory=dict)
    log: str = ""
    """The end of what it printed."""


class RunRecord(Result):
    """Where a run came from. `settings` are only kept for readers."""

    settings: dict[str, JsonValue] = Field(default_factory=dict)
    data_sha256: dict[str, str] = Field(default_factory=dict)
    code_sha256: dict[str, _Hashes] = Field(default_factory=dict)
    """The user's code, by module. A module has two hashes if it changed between training and test."""
    versions: dict[str, str] = Field(default_factory=dict)

    device: str | None = None
    cohort: tuple[int, ...] = ()
    policy_sha256: str | None = None
    trials: Count = 1
    training: TrainingRecord | None = None
    tuning: TuningRecord | None = None

    picks: dict[str, str] = Field(default_factory=dict)
    """The member that a `select` strategy traded from each close on."""
    program: ProgramRecord | None = None

    file: str = ""
    column: str | None = None
    row: int | None = None
    start_assumed: bool = False
    decisions: str = "weights"
    """What kind of decisions were imported, if any were."""
    decided: str | None = None
    weights_sha256: str | None = None


@dataclass(frozen=True, repr=False, config=ConfigDict(arbitrary_types_allowed=True, defer_build=True))
class Run:
    """A finished or failed run.

    `dates`, `equity`, `traded` and `fees` have one entry per value of the curve, the first being the state
    before any trade. `dates` are days, or seconds for bars within a day. `traded` and `fees` are in the
    units of `equity`. Controls keep only their equity.
    """

    key: RunKey
    source: Source
    registration: int
    """The number, from 1, of the registration in force when the run was made."""
    failure: str | None = None
    dates: SkipValidation[NDArray[np.datetime64] | None] = None
    equity: SkipValidation[NDArray[np.float64] | None] = None
    traded: SkipValidation[NDArray[np.float64] | None] = None
    fees: SkipValidation[NDArray[np.float64] | None] = None
    skill: SkipValidation[NDArray[np.float64] | None] = None
    """For traded scores, periods × 4 with NaNs: see `stats.metrics.forecasts.skill_by_period`."""
    metrics: dict[str, float | None] = field(default_factory=dict)
    """Imported figures, or those that only the engine can give, such as `trades` or `ic`."""
    precision: dict[str, float] = field(default_factory=dict)
    """One unit of the last digit of each imported figure."""
    weights: SampledWeights | None = None
    checks: Checks = field(default_factory=Checks)
    factors: FactorFit | None = None
    record: RunRecord = field(default_factory=RunRecord)

    def __repr__(self) -> str:
        span = "no curve" if self.dates is None else f"{self.dates[0]} to {self.dates[-1]}"
        return f"<Run {self.key}: {'failed' if self.failure else span}>"

    def to_frame(self) -> "pd.DataFrame":
        """Those of `equity`, `traded` and `fees` that the run has, by date."""
        import pandas as pd

        series = {"equity": self.equity, "traded": self.traded, "fees": self.fees}
        return pd.DataFrame(
            {name: values for name, values in series.items() if values is not None}, self.dates
        )
