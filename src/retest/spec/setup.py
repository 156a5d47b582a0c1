"""A setup: the data, trading system and strategies of one column of the report."""

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    GetPydanticSchema,
    SerializeAsAny,
    WithJsonSchema,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from retest.base.files import Json
from retest.spec.changes import SetupChanges, changed
from retest.spec.kinds import STRATEGY_KINDS, Settings, is_built_in_baseline, settings_class
from retest.spec.model import Effect, Model, Name, Seed, Text, Window, key
from retest.spec.system import Environment, Execution, ExecutionChanges, Feature, Substitute, Universe

_TESTING, _JUDGING, _PROSE = Effect.TESTING, Effect.JUDGING, Effect.PROSE
_DEFAULT_SEEDS = 10

KindName = Annotated[str, GetPydanticSchema(get_pydantic_json_schema=lambda *_: {"enum": [*STRATEGY_KINDS]})]
Seeds = Annotated[
    tuple[Seed, ...],
    BeforeValidator(
        lambda seeds: range(min(seeds, 1000)) if isinstance(seeds, int) else sorted(seeds),
        json_schema_input_type=Annotated[int, Field(ge=1, le=1000)]
        | Annotated[list[Seed], key("Their list.", max_length=1000, unique=True)],
    ),
]
Parts = Annotated[
    dict[Name, SetupChanges],
    BeforeValidator(
        lambda parts: {name: {"tickers": [name]} for name in parts} if isinstance(parts, list) else parts,
        json_schema_input_type=Annotated[list[Name], key("Tickers.", unique=True)] | dict[Name, SetupChanges],
    ),
]


class Strategy(Model):
    """One strategy in one setup."""

    kind: KindName = key(
        "What it is. Default: its name if that is a kind; `imported` in an imported setup.",
        default_factory=str,
    )
    title: Text | None = key("Its name in the report.", None, affects=_PROSE)
    deterministic: bool = key(
        "It has no randomness, so one run is enough. Default: true for baselines.", default_factory=bool
    )
    seeds: Seeds = key(
        "How many seeds (0, 1, ...) or their list. Default: 10 for a random strategy that retest runs.",
        (),
        affects=_JUDGING,
    )
    controls: tuple[Literal["untrained", "placebo"], ...] = key(
        "The same network `untrained`; and trained on shuffled columns (`placebo`). Default for learners: "
        "untrained.",
        (),
        affects=_JUDGING,
        unique=True,
    )
    trials: int = key(
        "Configurations tried, for the deflated Sharpe ratio.", 1, affects=_JUDGING, ge=1, le=10**9
    )
    knowledge_cutoff: date | None = key("The last day that a pretrained model knows.", None, affects=_JUDGING)
    execution: ExecutionChanges = key("Execution keys that differ for this strategy.", {})
    extra_features: tuple[Feature, ...] = key("Features that only this strategy sees.", (), max_length=500)
    settings: Annotated[SerializeAsAny[Settings], WithJsonSchema({"type": "object"})] = key(
        "The settings of its kind.", default_factory=Settings
    )

    @model_validator(mode="before")
    @classmethod
    def _with_the_defaults_of_its_kind(cls, given: Json) -> Json:
        kind = settings_class(given["kind"])
        deterministic = given.get("deterministic", kind.is_baseline)
        return {
            "seeds": () if deterministic or kind.is_imported else _DEFAULT_SEEDS,
            **given,
            "deterministic": deterministic,
            "controls": sorted(given.get("controls", ["untrained"] if kind.is_learner else [])),
            "settings": kind.model_validate(given.get("settings", {})),
        }


class RateSeries(Model):
    """A risk-free rate that changes."""

    data: Name = key("The data set.")
    column: Text = key("Its column of annual rates.")
    scale: float = key("Multiplies the column into a fraction: 0.01 for percent.", gt=0)


class Factors(Model):
    """Factor returns, for factor alphas."""

    data: Name = key("The data set of daily factor returns.")
    columns: tuple[Text, ...] = key("The factors.", min_length=1, unique=True)
    risk_free: Text | None = key("The column of daily risk-free returns, taken off the strategy's.", None)
    scale: float = key("Multiplies the columns into fractions: 0.01 for percent.", gt=0)


class LedoitWolfSettings(Model):
    """Ledoit and Wolf's test of two Sharpe ratios."""

    block: int = key("The circular bootstrap's block length.", 5, ge=1, le=1000)
    resamples: int = key("Its resamples.", 1000, ge=100, le=100_000)


class Reading(Model):
    """Where a derived setup comes from."""

    setup: str = key("The setup that it varies.")
    answers: dict[str, str] = key(
        "By the name of each question that it answers otherwise, the answer's name."
    )


class Setup(Model):
    """The data, trading system and strategies of one column of the report."""

    title: Text = key("What it is, in a few words. Default: its name.", affects=_PROSE, default_factory=str)
    inherits: Name | None = key(
        "Start from this setup. Tables merge key by key, unless their `kind` changes, be it stated or the "
        "default; lists replace. `title` and `contrast` are not inherited. In a setup that retest 0.1 "
        "registered, a default `kind` does not count.",
        None,
        exclude=True,
    )
    without: tuple[Text, ...] = key("Inherited keys to drop, such as `strategies.lstm`.", (), exclude=True)
    level: Literal["L1", "L2", "L3"] = key(
        "`L1`: the authors' code or curves. `L2`: this engine on the paper's window. `L3`: another window or "
        "universe.",
        "L2",
        affects=_JUDGING,
    )
    source: Literal["run", "imported"] = key("Whether retest makes the evidence.", "run", affects=_JUDGING)
    periods_per_year: float | None = key("For annualising. Default: from the dates.", None, ge=1, le=10**6)
    periods_per_year_reason: Text | None = key(
        "Why that number may contradict the dates, as when the paper used it. The report says so.",
        None,
        affects=_PROSE,
    )
    not_comparable: dict[str, Text] = key(
        "Strategies or claims that this setup cannot judge, each with the reason.", {}, affects=_JUDGING
    )
    min_seeds: int = key(
        "With fewer finished seeds a verdict is inconclusive.", 5, affects=_JUDGING, ge=1, le=10_000
    )
    in_sample: bool = key(
        "The test days were seen in training. Required if the windows overlap; an edge then gets ◐ at best.",
        False,
        affects=_JUDGING,
    )
    risk_free: Annotated[float, Field(ge=-0.2, le=1)] | RateSeries = key(
        "An annual rate as a fraction, or a dated series.", 0, affects=_TESTING
    )
    factors: Factors | None = key("For the factor alphas of what the engine trades.", None, affects=_TESTING)
    ledoit_wolf: LedoitWolfSettings = key("The Sharpe test.", LedoitWolfSettings(), affects=_JUDGING)
    contrast: Name | None = key("A setup to compare this one with, seed by seed.", None, affects=_JUDGING)
    parts: Parts = key(
        "Repeat the setup for each of a list of tickers, or for each named table of changes to it, such as "
        "another `test` or `prices`.",
        {},
        affects=_JUDGING,
    )
    prices: Name | None = key(
        "The data set of prices. An imported setup needs it only to compute baselines or trade decisions.",
        None,
    )
    tickers: tuple[Text, ...] | None = key(
        "The assets to trade. Default: all in the data set.", None, min_length=1, unique=True
    )
    dividends: bool = key("Whether returns follow `adj_close`, where there is one, or only `close`.", True)
    test_substitutes: dict[Text, Substitute] = key(
        "By ticker, another to observe and trade from the test's first decision on, such as a fund in place "
        "of an index.",
        {},
        affects=_TESTING,
    )
    train: Window | None = key("First and last day of the training returns.", None)
    validation: tuple[Window, ...] = key(
        "Windows held out of training, for choosing checkpoints and settings.", (), max_length=100
    )
    test: Window | None = key(
        "First and last day of the test returns. The first decision is at the close before.",
        None,
        affects=_TESTING,
    )
    universe: Universe | None = key("Membership that changes over time.", None)
    environment: Environment = key("What agents observe, do and are rewarded for.", Environment())
    execution: Execution = key("Fills and costs, in training and test.", Execution())
    test_execution: ExecutionChanges = key(
        "Execution keys that differ in the test only, so that setups share policies.", {}, affects=_TESTING
    )
    features: tuple[Feature, ...] = key("What agents see of the market.", (), max_length=500)
    baselines: tuple[Name, ...] = key(
        "Strategies without randomness to compare with; the first is the benchmark. A built-in kind needs no "
        "table in `strategies`. Default: the built-in baselines that the claims name as `versus`, else "
        "equal-weight in a run setup.",
        (),
        affects=_JUDGING,
        unique=True,
    )
    strategies: dict[Name, Strategy] = key("Strategies by name.", {}, affects=_JUDGING, max_length=200)
    reading: SkipJsonSchema[Reading | None] = key("Set in a derived setup.", None, affects=_JUDGING)

    @model_validator(mode="before")
    @classmethod
    def _with_every_strategy(cls, given: Json) -> Json:
        return {**given, "strategies": named_kinds(given)}

    @property
    def benchmark(self) -> str | None:
        return self.baselines[0] if self.baselines else None

    def strategy(self, name: str) -> Strategy:
        """A strategy's entry. An imported setup need not list the strategies that it holds."""
        if name in self.strategies:
            return self.strategies[name]
        return Strategy.model_validate({"kind": "imported", "deterministic": is_built_in_baseline(name)})

    def in_part(self, name: str) -> "Setup":
        """The setup of one part. It is this one for no part, and for a part that only an import names."""
        if name not in self.parts:
            return self
        changes = self.parts[name]
        whole: Json = self.to_json() | {"parts": {}}
        if self.reading is None:
            return Setup.model_validate(changes.applied_to(whole))
        # A part is written for every strategy. A reading may run fewer, and runs no controls.
        kept = tuple(f"strategies.{each}." for each in self.strategies)
        without = [p for p in changes.without if not p.startswith("strategies.") or f"{p}.".startswith(kept)]
        varied = changed(whole, changes.model_extra or {}, without)
        strategies = {each: varied["strategies"].get(each, {}) | {"controls": []} for each in self.strategies}
        return Setup.model_validate(varied | {"strategies": strategies})

    def data_names(self) -> set[str]:
        if not self.parts:
            return super().data_names()
        return set().union(*(self.in_part(name).data_names() for name in self.parts))


def named_kinds(setup: Json) -> dict[str, Any]:
    """The strategies of a setup as it is written, with an entry for each baseline and each kind named."""
    baselines, strategies = setup.get("baselines", ()), dict(setup.get("strategies", {}))
    for name in baselines:
        strategies.setdefault(name, {})
    for name, given in strategies.items():
        if not isinstance(given, dict):
            continue
        entry, built_in = dict(given), is_built_in_baseline(name)
        if setup.get("source") == "imported" and not (built_in and "prices" in setup):
            entry.setdefault("kind", "imported")
        elif name in STRATEGY_KINDS:
            entry.setdefault("kind", name)
        kind = settings_class(entry["kind"]) if "kind" in entry else Settings
        if (name in baselines and not kind.is_learner) or (built_in and kind.is_imported):
            entry.setdefault("deterministic", True)
        strategies[name] = entry
    return strategies
