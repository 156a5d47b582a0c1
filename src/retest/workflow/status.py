"""`retest status`: where a study stands, and what to type next."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING

from retest.base.lab import Lab
from retest.base.words import counted
from retest.errors import BadInput, DamagedLab
from retest.records.changes import changes_since, describe_changes
from retest.records.run import RunKey
from retest.records.study import Study
from retest.spec import Protocol, load_protocol
from retest.spec.kinds import RISK_FREE, ZERO
from retest.spec.schema import suggestion
from retest.workflow import summary_file

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Tally:
    """One strategy's runs in one setup, with its controls, parts and readings."""

    setup: str
    strategy: str
    stored: int
    missing: int
    stale: int
    to_import: int = 0
    """How many more runs from elsewhere a verdict needs."""


@dataclass(frozen=True, repr=False)
class Status:
    """Where a study stands."""

    study: str
    state: str
    next_step: str
    tallies: list[Tally] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Imported strategies that have too few runs for a verdict, and the ways out."""

    def __repr__(self) -> str:
        return "\n".join([f"{self.study}: {self.state}", *self.notes, f"Next: {self.next_step}"])

    def to_frame(self) -> "pd.DataFrame":
        """The tallies."""
        import pandas as pd

        return pd.DataFrame(self.tallies, columns=[each.name for each in fields(Tally)])


def known_study(lab: Lab, study: str) -> str:
    """The id, or a refusal that suggests another."""
    if not lab.claims(study).is_dir():
        way_out = (
            suggestion(study, lab.studies()) if lab.studies() else f"Start it with `retest new {study}`."
        )
        raise BadInput(f"There is no study {study!r}. {way_out}")
    return study


def status(lab: Lab, name: str) -> Status:
    """Of a study at any stage, registered or not."""
    study = Study(lab, load_protocol(lab, known_study(lab, name)))
    if not study.history:
        return Status(name, "Not registered.", _data_step(study) or f"retest register {name}")
    if changes := changes_since(study.registration, study.protocol):
        return Status(name, describe_changes(name, changes), f'retest register {name} --amend "WHY"')
    lacking = _imports_lacking(study.require_registered())
    tallies = _tallies(study, lacking)
    in_readings = [key for key in sorted(lacking, key=str) if study.protocol.plan.setups[key.setup].reading]
    state, step = _next(study, tallies, in_readings)
    amendments = f", amended {len(study.history) - 1}×" if study.history[1:] else ""
    fewest = {
        key[:2]: (key, count) for key, count in reversed(lacking.most_common()) if key not in in_readings
    }
    notes = [note for _, worst in sorted(fewest.items()) if (note := _too_few(study.protocol, *worst))]
    return Status(name, f"Registered {study.history[0].time[:10]}{amendments}. {state}", step, tallies, notes)


def _next(study: Study, tallies: list[Tally], untraded: list[RunKey]) -> tuple[str, str]:
    if study.why_stale:
        key = min(study.why_stale, key=lambda key: ("import" in study.renewal(key).split(), key.order))
        return f"Some runs are stale: {key} {study.why_stale[key]}.", study.renewal(key)
    if study.missing:
        return "Some runs are missing.", _data_step(study) or f"retest run {study.id}"
    if untraded:
        return f"A reading lacks imported decisions: {untraded[0]}.", study.import_command(untraded[0])
    step, analyze = _import_step(study.protocol, tallies), f"retest analyze {study.id}"
    if not study.stored:
        return "There is no evidence yet.", step or analyze
    if fault := _report_fault(study):
        return fault, f"{step}; or, without it, {analyze}" if step else analyze
    return "The report is up to date.", step or f"retest verify {study.id}"


def _report_fault(study: Study) -> str | None:
    with suppress(DamagedLab):
        stored = summary_file.read(study.lab, study.id)
        if stored and stored.is_current(study):
            return None if stored.is_ours else "Another version of retest made the report."
    return "The report is missing or stale."


def _data_step(study: Study) -> str | None:
    plan = study.protocol.plan
    for name in sorted(plan.data_names()):
        from retest.inputs.data import store as data

        if not data.exists(study.lab, name):
            fetch = f"retest data fetch {study.id}, or " if plan.data[name].tickers else ""
            return f"{fetch}retest data add {name} FILE"
    return None


def _import_step(protocol: Protocol, tallies: list[Tally]) -> str | None:
    empty = [tally for tally in tallies if tally.to_import and not tally.stored]
    if not empty:
        return None
    first = min(empty, key=lambda tally: tally.strategy in _rivals(protocol, tally.setup))
    weights = " [--weights --decided WHEN]" if protocol.plan.setups[first.setup].prices else ""
    return f"retest import {protocol.id} --setup {first.setup} --strategy {first.strategy}{weights} FILE..."


def _rivals(protocol: Protocol, setup: str) -> set[str | None]:
    return {*(claim.versus for claim in protocol.claims.claims), *protocol.plan.setups[setup].baselines}


def _too_few(protocol: Protocol, key: RunKey, lacking: int) -> str | None:
    setup = protocol.plan.setups[key.setup]
    if setup.strategy(key.strategy).deterministic:
        return None
    have, amend = setup.min_seeds - lacking, f"under [setups.{key.setup}], and amend."
    if have <= 1 and key.strategy not in setup.strategies and key.strategy in _rivals(protocol, key.setup):
        return (
            f"{key} counts as random, so a verdict needs {counted(setup.min_seeds, 'run')} of it. "
            f'If it is an index or a fixed rule, put "{key.strategy}" in `baselines` {amend}'
        )
    if not have:
        return None
    return (
        f"{key} has {have} of the {setup.min_seeds} runs that a verdict needs. "
        f"Import more, or set min_seeds = {have} {amend}"
    )


def _tallies(study: Study, lacking: Counter[RunKey]) -> list[Tally]:
    def count(keys: Iterable[RunKey]) -> Counter[tuple[str, str]]:
        setups = study.protocol.plan.setups
        readings = {name: setup.reading.setup for name, setup in setups.items() if setup.reading}
        return Counter((readings.get(key.setup, key.setup), key.strategy) for key in keys)

    counts = [*map(count, (study.stored - study.stale, study.missing, study.stale, lacking.elements()))]
    cells = sorted({cell for found in counts for cell in found if cell[1] != RISK_FREE})
    return [Tally(*cell, *(found[cell] for found in counts)) for cell in cells]


def _imports_lacking(study: Study) -> Counter[RunKey]:
    """By strategy and part."""
    stored = Counter(key.group for key in study.stored if not key.variant)
    needed: Counter[RunKey] = Counter()
    for name, setup in study.protocol.plan.columns.items():
        parts = [*setup.parts] or {key.part for key in stored if key.setup == name and key.part} or [""]
        strategies = set(setup.strategies)
        for claim in study.protocol.claims.claims if setup.source == "imported" else []:
            if name in (claim.setups or [name]) and setup.not_comparable.keys().isdisjoint(
                [claim.id, *claim.names]
            ):
                strategies.update(claim.names)
        for strategy in strategies - {ZERO}:
            if (entry := setup.strategy(strategy)).settings.is_imported:
                serves_all = strategy in setup.baselines and RunKey(name, strategy) in stored
                for part in [""] if serves_all else parts:
                    needed[RunKey(name, strategy, part=part)] = 1 if entry.deterministic else setup.min_seeds
    # Imported decisions are traded again in each reading.
    traded = {run.key.group for run in study.store.runs.values() if run.source == "weights"}
    for key in traded & needed.keys():
        for name, setup in study.protocol.plan.readings_of(key.setup).items():
            if setup.reading and (key.strategy in setup.strategies or setup.source == "imported"):
                needed[key._replace(setup=name)] = stored[key]
    return needed - stored
