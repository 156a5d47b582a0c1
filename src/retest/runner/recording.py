"""From the engine's ledger to a run's evidence, with all that needs vendor data worked out now."""

from dataclasses import replace

import numpy as np

from retest.engine.evaluate import Evaluation
from retest.engine.ledger import Ledger
from retest.engine.market.types import Floats
from retest.engine.rates import factor_fit, risk_free_returns
from retest.engine.task import Task
from retest.records.run import Run, RunKey, RunRecord, SampledWeights, Source
from retest.runner.inputs import RunInputs
from retest.runner.random_portfolios import asset_gains
from retest.runner.versions import library_versions
from retest.stats.curves import Curves, returns_of
from retest.stats.metrics import HEADLINE, measure

# Enough for every metric to seven digits, at half the size of full floats.
_EQUITY_DIGITS, _LEDGER_DIGITS = 10, 6
_WEIGHT_SAMPLES = 40
DELAYS = {"": 0, "delay-1": 1, "delay-2": 2}
"""By variant. What cannot be checked for look-ahead is also traded late, where a leak's edge dies."""
_SETTINGS = {"prices", "tickers", "train", "validation", "test", "environment", "execution", "test_execution"}


def run_from(
    inputs: RunInputs, task: Task, key: RunKey, source: Source, evaluation: Evaluation, record: RunRecord
) -> Run:
    """`record` holds what only the caller knows of the run's origin."""
    ledger, checks = evaluation.ledger, evaluation.checks
    if "non-finite-action" in ledger.flags or not np.isfinite(ledger.equity).all():
        return failed_run(inputs, key, source, "its decisions in the test were not finite numbers", record)
    equity, record = _rounded(ledger.equity, _EQUITY_DIGITS), completed(inputs, key, record)
    skill = evaluation.skill
    run = Run(
        key,
        source,
        inputs.registration,
        None,
        ledger.dates,
        equity,
        skill=skill,
        checks=checks,
        record=record,
    )
    if key.variant:
        return run
    risk_free = risk_free_returns(task)
    figures = measure(Curves.from_equity(equity, task.periods_per_year(), risk_free=risk_free), HEADLINE)
    metrics = {name: values[0] for name, values in figures.items()}
    metrics |= {"trades": ledger.trades.sum(), "exposure": ledger.exposure[1:].mean()}
    return replace(
        run,
        traded=_rounded(ledger.traded, _LEDGER_DIGITS),
        fees=_rounded(ledger.fees, _LEDGER_DIGITS),
        metrics={name: float(value) if np.isfinite(value) else None for name, value in metrics.items()},
        weights=_sampled_weights(ledger, task.market.last_close[task.test.first : task.test.last + 1]),
        factors=factor_fit(task, returns_of(equity), risk_free),
    )


def failed_run(inputs: RunInputs, key: RunKey, source: Source, reason: str, record: RunRecord) -> Run:
    """A seed without a result, which stays in the count."""
    return Run(key, source, inputs.registration, reason, record=completed(inputs, key, record))


def risk_free_run(inputs: RunInputs, task: Task, key: RunKey) -> Run:
    """A dated rate as a curve, so that analysis needs no vendor data."""
    equity = np.r_[1.0, np.cumprod(1 + risk_free_returns(task))]
    record = RunRecord(data_sha256=inputs.data_sha256)
    return Run(key, "run", inputs.registration, None, task.test_timeline.stamps, equity, record=record)


def completed(inputs: RunInputs, key: RunKey, record: RunRecord) -> RunRecord:
    """With the code behind the run and, unless it is a control, its settings, data and libraries."""
    code = {name: (sha256,) for name, sha256 in inputs.code_sha256.items()}
    record = record.model_copy(update={"code_sha256": record.code_sha256 | code})
    if key.variant:
        return record
    settings = inputs.setup.model_dump(mode="json", include=_SETTINGS, exclude_none=True)
    settings["strategy"] = inputs.strategy.model_dump(
        mode="json", include={"kind", "execution", "settings"}, exclude_none=True
    )
    versions = record.versions or library_versions()
    return record.model_copy(
        update={"settings": settings, "data_sha256": inputs.data_sha256, "versions": versions}
    )


def _sampled_weights(ledger: Ledger, closes: Floats) -> SampledWeights:
    rows = np.unique(np.linspace(1, len(ledger.dates) - 1, _WEIGHT_SAMPLES).round().astype(int))
    weights = ledger.weights[rows].round(3) + 0.0
    held = weights.any(axis=0)
    assets = tuple(ticker for ticker, kept in zip(ledger.tickers, held, strict=True) if kept)
    gains = zip(ledger.tickers, asset_gains(ledger.weights, closes).round(5).tolist(), strict=True)
    return SampledWeights(
        assets=assets,
        rows=rows.tolist(),
        values=weights[:, held].tolist(),
        gains={ticker: gain for ticker, gain in gains if gain},
    )


def _rounded(values: Floats, digits: int) -> Floats:
    return np.array([float(f"{value:.{digits}g}") for value in values.tolist()])
