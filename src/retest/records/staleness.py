"""Why a stored run no longer stands for what the plan describes."""

from collections.abc import Sequence
from enum import StrEnum
from functools import cache
from typing import Literal

import numpy as np

from retest.base import code
from retest.base.timeline import Timeline
from retest.records.log import INDEX
from retest.records.registration import FORMER_PERIODS_PER_YEAR, Registration
from retest.records.run import Run, RunKey
from retest.records.specs import run_hash
from retest.records.store import Store
from retest.spec.kinds import RISK_FREE
from retest.spec.setup import Setup


class Staleness(StrEnum):
    """Each completes a sentence about a run."""

    AMENDED = "predates an amendment"
    CODE = "was made by code that has changed since"
    PERIODS = f"was worked out with {FORMER_PERIODS_PER_YEAR} periods a year, which its dates contradict"


def stale_in(store: Store, history: Sequence[Registration]) -> dict[RunKey, Staleness]:
    """What the engine made goes stale with all that determined it; an imported curve, with its window."""
    by_hash, current = {entry.sha256: entry for entry in history}, history[-1]

    @cache
    def amended(made_under: str, group: RunKey) -> bool:
        return made_under != current.sha256 and run_hash(by_hash[made_under], group) != run_hash(
            current, group
        )

    @cache
    def other_code(recorded: tuple[tuple[str, tuple[str, ...]], ...]) -> bool:
        return bool(code.edited(store.lab.root, dict(recorded)))

    stale = {}
    for name, listed in store.runs.items():
        key = listed.key
        # Another process may have added runs under an amendment that is newer than this history.
        if listed.source == "metrics" or listed.registration not in by_hash:
            continue
        if listed.source == "curve":
            then, now = (
                each.protocol.plan.setups[key.setup] for each in (by_hash[listed.registration], current)
            )
            moved = (then.test, then.parts) != (now.test, now.parts)
            if moved and _fits(then, run := store.load(name)) and not _fits(now, run):
                stale[key] = Staleness.AMENDED
        elif amended(listed.registration, key.group):
            stale[key] = Staleness.AMENDED
        elif store.mentions(name, "code_sha256") and other_code(
            (*store.load(name).record.code_sha256.items(),)
        ):
            stale[key] = Staleness.CODE
        elif INDEX in store.log.runs[name] and _needs_periods(by_hash[listed.registration], key):
            dates = store.load(name).dates
            if dates is not None and Timeline(dates).contradicts(FORMER_PERIODS_PER_YEAR):
                stale[key] = Staleness.PERIODS
    # Format 1 recorded no code for a control, which shares the code of its run.
    controls = (run.key for run in store.runs.values() if run.variant)
    return stale | {
        key: why for key in controls if (why := stale.get(key._replace(variant=""))) is Staleness.CODE
    }


def misfit(setup: Setup, part: str, timeline: Timeline, ruined: bool) -> Literal["outside", "short"] | None:
    """How the dates of a curve depart from the test window of its setup, or of its part."""
    if (window := setup.in_part(part).test) is None:
        return None
    start, end = np.array(window, "datetime64[D]")
    first, last = timeline.days[[1, -1]]
    if first < start or last > end:
        return "outside"
    # A part that only its file names has a window of its own.
    is_whole = not part or part in setup.parts
    return "short" if is_whole and falls_short(timeline, start, end, ruined) else None


def falls_short(timeline: Timeline, start: np.datetime64, end: np.datetime64, ruined: bool) -> bool:
    """Whether a curve's returns begin too late, or end too early. A ruined run has no more to show."""
    first, last = timeline.days[[1, -1]]
    slack = np.timedelta64(int(max(timeline.longest_pause, 7)), "D")
    return bool(first - start > slack or (end - last > slack and not ruined))


def _fits(setup: Setup, run: Run) -> bool:
    if run.dates is None or run.equity is None:
        return True
    return not misfit(setup, run.key.part, Timeline(run.dates), run.equity[-1] <= 0)


def _needs_periods(registration: Registration, key: RunKey) -> bool:
    """Whether the plan left the number open, and it entered what was stored and not only the analysis."""
    setup = registration.protocol.plan.setups[key.setup]
    if setup.periods_per_year is not None:
        return False
    if key.strategy == RISK_FREE or setup.factors:
        return True
    execution = setup.execution.changed(setup.test_execution, setup.strategy(key.strategy).execution)
    return bool(execution.borrow_fee or execution.financing_rate)
