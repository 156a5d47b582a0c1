"""What a summary says about why a result is what it is."""

from typing import TYPE_CHECKING

from pydantic import Field

from retest.base.result import Number, Result, Sentence

if TYPE_CHECKING:
    import pandas as pd


class Explanation(Result):
    """One possible cause of a gap. It never changes a verdict."""

    cause: str
    """In a few words, such as "Trading costs"."""
    share: Number
    """How much of the gap it accounts for, from 0 to 1."""
    matters: bool
    sentence: Sentence
    plain: Sentence = ""
    """For a first page: often the sentence itself, and empty where only a specialist could weigh it."""
    figures: dict[str, Number] = Field(default_factory=dict)


class PeriodGap(Result):
    """A strategy's and its rival's total return in one calendar year or quarter."""

    period: str
    ours: Number
    rival: Number


class Explained(Result):
    """The gap of one headline strategy to its rival, with the causes that account for most of it first."""

    strategy: str
    versus: str
    metric: str
    setup: str
    part: str | None
    claims: tuple[str, ...]
    gap: Number
    explanations: tuple[Explanation, ...]
    by_period: tuple[PeriodGap, ...]

    @property
    def sentences(self) -> list[str]:
        """Of the causes that matter."""
        return [found.sentence for found in self.explanations if found.matters]

    def to_frame(self) -> "pd.DataFrame":
        """One row a cause."""
        import pandas as pd

        rows = {found.cause: (found.share, found.matters, found.sentence) for found in self.explanations}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["share", "matters", "sentence"])


class Draws(Result):
    """One metric over random portfolios."""

    mean: Number
    sd: Number
    percentiles: tuple[Number, ...]
    """From 0 to 100."""
    concentration_effect: Number
    """Their mean less that of the average asset, both at the same exposure and before costs."""


class RandomPortfolios(Result):
    """A strategy's own weights, dealt out to the assets at random. `retest run` stores these, from prices."""

    assets: int
    effective_holdings: Number
    """One over the sum of squared shares, averaged over the runs and their days."""
    redrawn_every: int
    asked_for: tuple[str, ...]
    """The claims' metrics. `metrics` has those that returns alone can give."""
    metrics: dict[str, Draws]
