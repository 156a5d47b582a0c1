"""`retest status`: where a study stands, and what to type next."""

from collections import Counter
from dataclasses import dataclass, field

from retest.errors import DamagedLab
from retest.evidence import store
from retest.evidence.encoding import key_in
from retest.evidence.run import RISK_FREE, RunKey
from retest.evidence.study import stale_runs
from retest.files import parse_record
from retest.lab import Lab
from retest.protocol import Protocol, load_protocol
from retest.protocol.claims import named_strategies
from retest.protocol.plan import data_names, strategy_of
from retest.protocol.registration import Registration, describe_changes, protocol_changes, read_history
from retest.protocol.specs import planned_runs


@dataclass(frozen=True)
class Tally:
    """One strategy's runs in one setup, controls included."""

    setup: str
    strategy: str
    stored: int
    missing: int
    stale: int


@dataclass(frozen=True)
class Status:
    study: str
    state: str
    next_step: str
    tallies: list[Tally] = field(default_factory=list)


def status(lab: Lab, study: str) -> Status:
    protocol = load_protocol(lab, study)
    history = read_history(lab, study)
    if not history:
        return Status(study, "Not registered.", _data_step(lab, protocol) or f"retest register {study}")
    if changes := protocol_changes(history[-1].protocol, protocol):
        return Status(study, describe_changes(study, changes), f'retest register {study} --amend "WHY"')
    if problems := store.damage(lab, study, history):
        raise DamagedLab("\n".join(problems))
    index = store.read_index(lab, study)
    tallies = _tallies(protocol, index, stale_runs(index, history))
    state, step = _next(lab, history[-1], index, tallies)
    amendments = f", amended {len(history) - 1}×" if history[1:] else ""
    return Status(study, f"Registered {history[0].time[:10]}{amendments}. {state}", step, tallies)


def _next(lab: Lab, last: Registration, index: store.Index, tallies: list[Tally]) -> tuple[str, str]:
    study = last.protocol.id
    if any(tally.stale for tally in tallies):
        return "Some runs predate an amendment.", f'retest run {study} --replace "WHY"'
    if any(tally.missing for tally in tallies):
        return "Some runs are missing.", _data_step(lab, last.protocol) or f"retest run {study}"
    empty = [tally for tally in tallies if not tally.stored]
    step = f"retest verify {study}"
    if empty:
        step = f"retest import {study} --setup {empty[0].setup} --strategy {empty[0].strategy} FILE..."
    if not index.runs:
        return "There is no evidence yet.", step if empty else f"retest analyze {study}"
    if not _report_is_current(lab, last, index):
        return "The report is missing or stale.", f"retest analyze {study}"
    return "The report is up to date.", step


def _tallies(protocol: Protocol, index: store.Index, stale: set[RunKey]) -> list[Tally]:
    stored = {key_in(entry) for entry in index.runs.values()}
    counts = [
        Counter((key.setup, key.strategy) for key in keys)
        for keys in (stored - stale, set(planned_runs(protocol.plan)) - stored, stale)
    ]
    cells = {cell for count in counts for cell in count}
    for name, setup in protocol.plan["setups"].items():
        for claim in protocol.claims["claims"]:
            names = named_strategies(claim)
            if setup["source"] == "imported" and setup["not_comparable"].keys().isdisjoint(
                [claim["id"], *names]
            ):
                cells |= {(name, strategy) for strategy in names}
        cells |= {(name, s) for s in setup["strategies"] if strategy_of(setup, s)["kind"] == "imported"}
    return [
        Tally(*cell, *(count[cell] for count in counts)) for cell in sorted(cells) if cell[1] != RISK_FREE
    ]


def _data_step(lab: Lab, protocol: Protocol) -> str | None:
    for name in data_names(protocol.plan["setups"]):
        from retest.data import store as data

        if not data.exists(lab, name):
            fetch = (
                f"retest data fetch {protocol.id}, or " if "tickers" in protocol.plan["data"][name] else ""
            )
            return f"{fetch}retest data add {name} FILE"
    return None


def _report_is_current(lab: Lab, last: Registration, index: store.Index) -> bool:
    path = lab.reports(last.protocol.id, "evidence", "summary.json")
    try:
        made_from = parse_record(path.read_bytes(), lab.name_of(path)).get("made_from")
    except (FileNotFoundError, DamagedLab):
        return False
    return bool(made_from == store.state(index, last))
