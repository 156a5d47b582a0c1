"""What is said of a claim: in each setup, under each reading, and overall."""

import math
from typing import TYPE_CHECKING, Literal

from pydantic import Field, computed_field

from retest.base.result import NO_BOUNDS, Bounds, Number, Result, Sentence
from retest.stats.power import Detectable

if TYPE_CHECKING:
    import pandas as pd

Outcome = Literal["holds", "partly", "does-not-hold", "inconclusive", "not-applicable"]
HOLDS: Outcome = "holds"
PARTLY: Outcome = "partly"
DOES_NOT_HOLD: Outcome = "does-not-hold"
INCONCLUSIVE: Outcome = "inconclusive"
NOT_APPLICABLE: Outcome = "not-applicable"
# Those that are counted.
OUTCOMES = (HOLDS, PARTLY, DOES_NOT_HOLD, INCONCLUSIVE)


class Finding(Result):
    """One fact behind a verdict, with every wording of it."""

    kind: str
    long: Sentence
    short: Sentence = ""
    """For a first page: no jargon, and empty where the figures beside it say as much."""
    advice: str = ""
    """What would settle or change the verdict."""
    question: str = ""
    """What only the authors can answer."""
    caveat: bool = False
    """It keeps the claim from ✓ however good the figures are."""
    numbers: dict[str, Number] = Field(default_factory=dict)

    def quiet(self) -> "Finding":
        """For the full reason only, as a finding that does not decide the verdict."""
        return self.model_copy(update={"short": "", "advice": ""})


def other_rule(rule: str) -> str:
    """The verdict rule that the plan did not choose."""
    return "best-seed" if rule == "calibrated" else "calibrated"


def _join(sentences: list[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))


class Verdict(Result):
    """An outcome and its findings. Each wording is those of the findings, joined."""

    verdict: Outcome
    findings: tuple[Finding, ...]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def short(self) -> str:
        """The reason in a sentence or two, for someone who has never seen retest."""
        return _join([finding.short for finding in self.findings])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason(self) -> str:
        """The reason in full, with its numbers."""
        return _join([finding.long for finding in self.findings])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def would_change(self) -> str | None:
        """What would settle or change the verdict, if anything is known to."""
        return _join([finding.advice for finding in self.findings]) or None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reached_by(self) -> int | None:
        """How many runs reach the printed figure; None where no figure is judged."""
        counts = (each.numbers["reached_by"] for each in self.findings if "reached_by" in each.numbers)
        return next(map(int, counts), None)

    @property
    def caveats(self) -> list[str]:
        """Why the claim cannot get ✓ however good its figures. `short` and `reason` include these."""
        return [finding.short for finding in self.findings if finding.caveat]

    @property
    def questions(self) -> list[str]:
        """For the authors."""
        return list(dict.fromkeys(finding.question for finding in self.findings if finding.question))


class EdgeTest(Result):
    """One strategy's mean minus another's, in the metric's units, over days and seeds."""

    strategy: str
    versus: str
    metric: str
    part: str | None = None
    estimate: Number
    versus_mean: Number = math.nan
    """The rival's own figure, on the days and seeds of this test."""
    interval: Bounds = NO_BOUNDS
    """95%, over days and seeds; undefined where no test is possible."""
    bound: float | None = None
    """The one-sided 95% bound on the side that favours `strategy`."""
    p_value: float | None = None
    p_holm: float | None = None
    """None for a comparison that no claim rests on."""
    p_ensemble: float | None = None
    significant: bool = False
    borderline: bool = False
    """Another bootstrap seed could change `significant`."""
    detectable: Detectable | None = None
    """The gap that this test finds four times in five, and what the claimed one would take."""


class Cell(Verdict):
    """A claim in one setup."""

    level: str
    measures: Literal["value", "gap", "order"] = "value"
    """What `mean`, `interval` and `prediction` are of: the scale of the printed figure."""
    mean: Number = math.nan
    interval: Bounds = NO_BOUNDS
    """95%, of the mean over seeds."""
    prediction: Bounds = NO_BOUNDS
    """95%, of a figure made as the paper's was."""
    seeds: int = 0
    means: dict[str, Number] = Field(default_factory=dict)
    pooled_with: tuple[str, ...] = ()
    """Other setups, alike but for their seeds, whose runs count here too."""
    gap: EdgeTest | None = None
    """The deciding one of `tests`; for a claim without any, the strategy against the benchmark."""
    tests: tuple[EdgeTest, ...] = ()
    p_value: float | None = None
    p_holm: float | None = None
    p_ensemble: float | None = None
    borderline: bool = False
    other_rule: Verdict | None = None
    rules_disagree: bool = False


class ReadingResult(Result):
    """A claim under one way to fill in what the paper leaves unstated: a point of the specification curve."""

    setup: str
    answers: dict[str, str]
    """By the question's name, the answers that are not the plan's own."""
    verdict: Outcome
    mean: Number
    interval: Bounds
    seeds: int
    reached_by: int | None
    unlike: tuple[str, ...] = ()
    """The checks, by claim id, that are out of reach under this reading."""
    counts: bool = True
    """Whether it enters the overall verdict."""


class ChoiceEffect(Result):
    """What one other answer to one question does to a claim's figure, all else alike."""

    name: str
    question: str
    answer: str
    effect: Number
    interval: Bounds
    """95%, over seeds."""
    changes_verdict: bool
    partial: bool = False
    """It was tried for only some of the strategies that the claim is about."""


class Readings(Result):
    """A claim under every reading of its setup."""

    curve: tuple[ReadingResult, ...]
    """From the lowest mean to the highest."""
    choices: tuple[ChoiceEffect, ...]
    """Those that change the verdict first, then by the size of the effect."""
    sd_between_readings: Number
    sd_between_seeds: Number


class ClaimResult(Verdict):
    """A claim with its overall verdict."""

    id: str
    kind: str
    metric: str
    statement: str
    source: str
    quote: str | None = None
    label: Sentence
    """The claim in a few words, such as "PPO beats 1/N on Sharpe ratio"."""
    strategy: str | None = None
    strategies: tuple[str, ...]
    versus: str | None = None
    part: str | None = None
    printed: str | None = None
    claimed: float | None = None
    """The printed figure, on the scale of a cell's `mean`."""
    best_of: int = 1
    mean_of: int = 1
    headline: bool
    check: bool
    setup: str
    """The setup that the overall verdict rests on: the primary, or else the first where the claim applies."""
    depends_on: tuple[str, ...] = ()
    """The readings' questions, by name, whose answer changes the verdict."""
    readings: Readings | None = None
    setups: dict[str, Cell]

    @property
    def cell(self) -> Cell:
        """The claim in the setup that the overall verdict rests on."""
        return self.setups[self.setup]

    @property
    def p_adjusted(self) -> float | None:
        """That on which the overall verdict rests: Holm's, raised for the number of readings."""
        found = (each.numbers["p_adjusted"] for each in self.findings if "p_adjusted" in each.numbers)
        return max(found, default=self.cell.p_holm) if self.readings else self.cell.p_holm

    def to_frame(self) -> "pd.DataFrame":
        """One row a setup."""
        import pandas as pd

        columns = ["verdict", "mean", "interval", "seeds", "reached_by", "p_holm", "short"]
        rows = {name: [getattr(cell, column) for column in columns] for name, cell in self.setups.items()}
        return pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis(self.id)


class Judgement(Result):
    """Every claim of a study."""

    claims: tuple[ClaimResult, ...]
    counts: dict[str, int]
    """The overall verdicts of the headline claims."""
    families: dict[str, tuple[EdgeTest, ...]]
    """By declared setup, the headline claims' tests, which Holm's method adjusts together."""


class PlannedPower(Result):
    """Before any run: can this setup detect the edge that this claim makes?"""

    claim: str
    setup: str
    metric: str
    years: float | None
    tests: int
    effect: tuple[float, float] | None = None
    """The gap found four times in five, after Holm, at the highest and the lowest correlation assumed."""
    claimed_gap: float | None = None
    can_detect: bool | None = None
    """None where it is unknown, or turns on the correlation."""
    sentence: str
