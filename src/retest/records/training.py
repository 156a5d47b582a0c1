"""What a run keeps of its training and tuning."""

from pydantic import ConfigDict, Field, JsonValue

from retest.base.result import Result

Values = dict[str, JsonValue]
"""Settings of a learner, by name."""


class SelectionRecord(Result):
    """The budget spent at each checkpoint, their scores, and that of the one which was tested."""

    checkpoints: tuple[int, ...]
    scores: tuple[float, ...]
    chosen: int
    out_of_patience: bool


class TrainingRecord(Result):
    """One more key is the learner's unit, such as `steps` or `epochs`: the budget that was really spent."""

    model_config = ConfigDict(extra="allow")
    cohort: int
    input_dependence: float
    selection: SelectionRecord | None = None
    refits: dict[str, int] = Field(default_factory=dict)
    """By the close from which each decides, the budget spent on it."""


class Trial(Result):
    """Means over its seeds, on the validation windows. They are None if a seed diverged."""

    values: Values
    score: float | None = None
    sharpe: float | None = None


class Search(Result):
    """Every trial. Among equal scores the first wins."""

    method: str
    trials: int
    chosen: Values
    tried: tuple[Trial, ...]


class TuningRecord(Result):
    """A search, and all the settings that it led to."""

    settings: Values
    record: Search

    @property
    def sharpes(self) -> list[float]:
        """On the validation days, for each trial that finished. Format 1 kept only the score."""
        match self.settings:
            case {"selection": {"metric": str(metric)}} if metric != "sharpe":
                found = [trial.sharpe for trial in self.record.tried]
            case _:
                found = [trial.score for trial in self.record.tried]
        return [sharpe for sharpe in found if sharpe is not None]
