"""What determines a trained policy, besides its seed."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

from retest.base.files import content_hash
from retest.records.registration import Registration
from retest.records.specs import exact_text
from retest.records.study import Study
from retest.runner.inputs import RunInputs
from retest.runner.policy_cache import PolicyCache
from retest.spec.model import Effect
from retest.spec.setup import RateSeries, Setup
from retest.strategies.learners.learner import Learner

# The keys that the hash of a policy covered in format 1.
_FORMER_SETUP = (
    "periods_per_year", "prices", "tickers", "train", "validation", "universe", "environment", "execution",
    "features",
)  # fmt: skip
_FORMER_STRATEGY = ("kind", "deterministic", "execution", "extra_features", "settings")


def policy_cache(study: Study, inputs: RunInputs, settings: Learner, placebo: bool) -> PolicyCache:
    """Setups and studies that agree on all that training sees share one."""
    plan = _training_hash(study.registration, inputs.setup, inputs.name)
    versions = [version(name) for name in settings.libraries] if settings.pickles else []
    cache = PolicyCache(study.lab, content_hash([plan, inputs.code_sha256, versions, placebo]))
    # Format 1 chose its checkpoints and settings without the risk-free rate.
    for former in () if _rate_read(inputs.setup, inputs.name) else _former_keys(study, plan, placebo):
        cache.adopt(PolicyCache(study.lab, former), inputs.code_sha256)
    return cache


def program_cache(study: Study, inputs: RunInputs, values: dict[str, str], checked_seed: int) -> PolicyCache:
    """What a program wrote is kept like a policy, so that readings of how it is traded start nothing."""
    plan = _training_hash(study.registration, inputs.setup, inputs.name)
    return PolicyCache(study.lab, content_hash([plan, inputs.code_sha256, values, checked_seed]))


def _training_hash(registration: Registration, setup: Setup, name: str) -> str:
    strategy = setup.strategy(name)
    learner = strategy.settings if isinstance(strategy.settings, Learner) else None
    test = setup.test if learner is None or learner.walk_forward else None
    until = max(window[1] for window in (setup.train, test, *setup.validation) if window)
    substitutes = {} if learner else setup.test_substitutes
    rate = _rate_read(setup, name)
    seen = setup.model_copy(
        update={
            "strategies": {name: strategy},
            "risk_free": rate,
            "factors": None,
            "test_substitutes": substitutes,
        }
    )
    parameters = getattr(strategy.settings, "parameters", None)
    whole = getattr(strategy.settings, "reads_whole", ())
    tickers = {each: None if each in whole else setup.tickers for each in seen.data_names()}
    return content_hash(
        {
            "setup": setup.determining(Effect.TRAINING)
            | ({"risk_free": setup.to_json()["risk_free"]} if rate else {}),
            # Tuning trades the validation windows, so the rules of the test enter its choice.
            "strategy": strategy.determining(
                Effect.TESTING if learner and learner.tuning else Effect.TRAINING
            ),
            "test": test and [str(day) for day in test],
            "data": {each: registration.data[each].origin(used, until) for each, used in tickers.items()},
        }
        | ({"parameters": exact_text(parameters)} if parameters else {})
    )


def _rate_read(setup: Setup, name: str) -> float | RateSeries:
    settings = setup.strategy(name).settings
    return setup.risk_free if isinstance(settings, Learner) and settings.reads_risk_free else 0


def _former_keys(study: Study, plan: str, placebo: bool) -> Iterator[str]:
    """Those under which format 1 kept the policies that have this training hash."""
    for registration in study.history:
        for name, setup in registration.protocol.plan.setups.items() if registration.format == 1 else ():
            for label, strategy in setup.strategies.items():
                if strategy.settings.is_learner and _training_hash(registration, setup, label) == plan:
                    stored = registration.stored["plan"]["setups"][name]
                    own = {key: stored["strategies"][label][key] for key in _FORMER_STRATEGY}
                    kept = (*_FORMER_SETUP, "test") if "walk_forward" in own["settings"] else _FORMER_SETUP
                    spec = {"setup": {key: stored[key] for key in kept if key in stored}, "strategy": own}
                    data = {each: registration.data[each].sha256 for each in _data_in(spec)}
                    yield content_hash({**spec, "data_sha256": data, "placebo": placebo})


def _data_in(stored: Any) -> Iterator[str]:
    items = (
        stored.items() if isinstance(stored, dict) else enumerate(stored) if isinstance(stored, list) else ()
    )
    for key, value in items:
        yield from [value] if key in ("prices", "data") else _data_in(value)
