"""A plan's setups, claims and amendments in words, for the preregistration and the report alike."""

from collections.abc import Iterable, Sequence
from functools import partial

from pydantic import JsonValue

from retest.analysis.results.setups import Contrast, SettingChange
from retest.analysis.verdicts.results import PlannedPower
from retest.base.words import counted
from retest.records.provenance import FieldChange
from retest.report import formats as f
from retest.report.tabular import ReportTable
from retest.report.text import shortened
from retest.spec.claims import Claim
from retest.spec.plan import Plan, Setup, Strategy

_FILLS = {
    "next-open": "at the next open",
    "close": "at the close of the decision",
    "next-close": "at the next close",
}
LEVELS = {
    "L1": "the authors' code or curves",
    "L2": "a reimplementation on the paper's window",
    "L3": "another window or universe",
}
_BUDGETS = ("steps", "episodes", "epochs")
# A whole setup that an amendment adds is in the preregistration; the difference need only name it.
_MOST_CHANGE_CHARACTERS = 300
# What a plan states is quoted, and not rounded.
_percent = partial(f.percent, digits=6)


def describe_setup(setup: Setup) -> str:
    """Its data, windows and trading rules."""
    parts = ["The evidence is imported."] * (setup.source == "imported")
    if setup.prices:
        assets = f" ({counted(len(setup.tickers), 'asset')})" if setup.tickers else ""
        parts.append(f"Prices: {setup.prices}{assets}.")
    for name, spans in (
        ("Training", [setup.train]),
        ("Validation", setup.validation),
        ("Test", [setup.test]),
    ):
        if days := [f"{span[0]} to {span[1]}" for span in spans if span]:
            parts.append(f"{name}: {f.listed(days, 3)}.")
    parts += ["The test is in sample."] * setup.in_sample
    parts += [f"In the test, {new.ticker} replaces {old}." for old, new in setup.test_substitutes.items()]
    parts += ["Dividends are left out."] * (not setup.dividends)
    parts += [_execution(setup)] * bool(setup.prices)
    rate = setup.risk_free
    source = _percent(rate) if isinstance(rate, int | float) else f"{rate.column} in {rate.data}"
    parts.append(f"Risk-free rate: {source}.")
    if setup.parts:
        titles = (f.titled(name, changes.title) for name, changes in setup.parts.items())
        parts.append(f"Parts, which may each change that: {f.listed(titles)}.")
    if setup.periods_per_year and (reason := setup.periods_per_year_reason):
        parts.append(
            f"The plan sets {setup.periods_per_year:g} periods a year. Its reason: {f.sentence(reason)}"
        )
    return " ".join(parts)


def _execution(setup: Setup) -> str:
    rules = setup.execution.changed(setup.test_execution)
    extras = {
        f"{_percent(rules.slippage)} slippage": rules.slippage,
        f"leverage {rules.leverage:g}": rules.leverage != 1,
        "short selling": rules.short,
        "the turbulence rule": rules.turbulence_rule,
        f"a volatility target of {_percent(rules.volatility_target)}": rules.volatility_target,
        f"weights capped at {rules.max_weight}": rules.max_weight,
        f"turnover capped at {rules.max_turnover}": rules.max_turnover,
    }
    fee = f"a {_percent(rules.fee)} fee" if rules.fee else "no fee"
    terms = f.listed([fee, *(text for text, applies in extras.items() if applies)])
    return f"Orders are filled {_FILLS[rules.fill]}, with {terms}."


def describe_training(setup: Setup) -> str:
    """What was trained, and for how long; empty if nothing was."""
    learners = {name: own for name, own in setup.strategies.items() if own.settings.is_learner}
    groups = f.grouped((_budget(own), own.title or name) for name, own in learners.items())
    trained = "; ".join(f"{f.listed(titles, 20)} {budget}".strip() for budget, titles in groups.items())
    return f"Trained for each seed: {trained}." if trained else ""


def _budget(strategy: Strategy) -> str:
    settings = strategy.settings
    units = [f"{getattr(settings, unit):,} {unit}" for unit in _BUDGETS if getattr(settings, unit, None)]
    early = any(getattr(each, "patience", None) for each in (settings, getattr(settings, "selection", None)))
    refits = getattr(settings, "walk_forward", None)
    text = f"for {'at most ' * (early or hasattr(settings, 'epochs'))}{units[0]}" if units else ""
    text += " in bfloat16" * (getattr(settings, "precision", None) == "bfloat16")
    return text + (f", and again every {counted(refits.every, 'period')} of the test" if refits else "")


def describe_claim(claim: Claim) -> str:
    """What exactly is tested, in the terms of claims.json."""
    prose = {"id", "kind", "metric", "strategy", "strategies", "statement", "source", "quote"}
    stated = claim.model_dump(mode="json", exclude=prose, exclude_defaults=True)
    terms = [key if value is True else f"{key} {f.setting(value)}" for key, value in stated.items()]
    return "; ".join(
        [f"Kind {claim.kind}", f"{f.label(claim.metric)} of {', '.join(claim.subjects)}", *terms]
    )


def not_comparable(plan: Plan) -> list[str]:
    """One sentence for the subjects that share a reason in the same setups."""
    marked = (
        (why, (key, name))
        for name, setup in plan.columns.items()
        for key, why in setup.not_comparable.items()
    )
    sentences = []
    for reason, places in f.grouped(marked).items():
        where = ((f.listed(setups, len(setups)), subject) for subject, setups in f.grouped(places).items())
        for setups, subjects in f.grouped(where).items():
            sentences.append(f"{f.listed(subjects, len(subjects))} (in {setups}): {f.sentence(reason)}")
    return sentences


def describe_contrast(plan: Plan, contrast: Contrast) -> str:
    """How the first setup differs from the second."""

    def value(setup: str, change: SettingChange, given: JsonValue) -> str:
        table, _, key = change.field.partition(".")
        # Where the test overrides nothing, the value in force is that of `execution`.
        usual = getattr(plan.setups[setup].execution, key, None) if table == "test_execution" else None
        text = shortened(f.setting(usual if given is None else given), 60)
        return f"({text})" if isinstance(given, dict) else text

    parts = [
        f"{change.field} is {value(contrast.setup, change, change.after)} "
        f"instead of {value(contrast.versus, change, change.before)}"
        for change in contrast.differences
    ]
    return f"Here {f.listed(parts, 5)}." if parts else "Their settings are the same."


def changes_table(changes: Iterable[FieldChange]) -> ReportTable:
    """An amendment, field by field."""
    rows = [
        [
            each.file,
            each.field,
            *(shortened(f.setting(v), _MOST_CHANGE_CHARACTERS) for v in (each.before, each.after)),
        ]
        for each in changes
    ]
    return ReportTable(["File", "Field", "Before", "After"], rows, 4)


def strategies_table(setup: Setup) -> ReportTable:
    """What is run, and how often."""
    rows = (
        {
            "Strategy": f.titled(name, entry.title),
            "Kind": entry.kind + ", benchmark" * (name == setup.benchmark),
            "Seeds": "no randomness" if entry.deterministic else f.seeds(entry.seeds) or "as imported",
            "Controls": ", ".join(entry.controls),
            "Trials": f"{entry.trials:,}",
            "Knowledge cutoff": str(entry.knowledge_cutoff or ""),
        }
        for name, entry in setup.strategies.items()
    )
    return ReportTable.of(rows, 4)


def settings_table(setup: Setup) -> ReportTable:
    """Every resolved value, defaults included."""
    # Without prices the engine never runs, and its defaults would misdescribe the imported evidence.
    unused = ("title", "strategies", *(() if setup.prices else ("environment", "execution")))
    own = {key: value for key, value in setup.to_json().items() if key not in unused}
    for name, entry in setup.strategies.items():
        kept = entry.model_dump(
            mode="json", include={"settings", "execution", "extra_features"}, exclude_none=True
        )
        own |= {f"strategies.{name}.{key}": value for key, value in kept.items()}
    return ReportTable(
        ["Setting", "Value"], [[key, f.setting(v)] for key, v in own.items() if v not in ({}, [])], 2
    )


def readings_table(plan: Plan) -> ReportTable:
    """Each other answer to what the paper leaves unstated, with what it changes in the plan."""
    rows = [
        [question.question, question.ours, question.title_of(name), f.setting(changes.model_extra or {})]
        for question in plan.readings.values()
        for name, changes in question.answers.items()
    ]
    return ReportTable(["Question", "Our answer", "Other answer", "It changes"], rows, 4)


def power_table(planned: Sequence[PlannedPower]) -> ReportTable:
    """Before the runs."""
    return ReportTable(
        ["Claim", "Setup", "What the test can detect"], [[p.claim, p.setup, p.sentence] for p in planned], 3
    )
