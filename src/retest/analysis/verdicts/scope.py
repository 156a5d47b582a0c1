"""What a claim asks of one setup, which is known before any run."""

import math
from collections.abc import Collection, Iterable
from functools import partial
from typing import NamedTuple

from retest.analysis.verdicts.facts import Pair
from retest.analysis.verdicts.kinds.kind import ClaimKind, FigureOf
from retest.analysis.verdicts.results import Finding
from retest.base.timeline import UNDATED_PERIODS_PER_YEAR
from retest.base.words import listed
from retest.spec.claims import Claim, Claims, parts_named
from retest.spec.kinds import ZERO, is_built_in_baseline
from retest.spec.plan import Plan
from retest.stats.metrics import METRICS

_DESCRIBE_THE_SYSTEM = ("total_cost", "turnover", "trades", "trade_days", "exposure")
_GROW_WITH_THE_WINDOW = (
    "total_return",
    "final_value",
    "total_log_return",
    "total_cost",
    "trades",
    "trade_days",
    "cash_days",
)
_SAME_LENGTH = 0.1


class TestKey(NamedTuple):
    strategy: str
    versus: str
    metric: str
    part: str | None


def keys_of(kinds: Iterable[ClaimKind], reversible: bool = False) -> list[TestKey]:
    """Each test that these claims need, once."""
    pairs = ((kind.claim, kind.reversible_pairs if reversible else kind.pairs) for kind in kinds)
    return list(
        dict.fromkeys(TestKey(*pair, claim.metric, claim.part) for claim, own in pairs for pair in own)
    )


def is_check(kind: ClaimKind, plan: Plan) -> bool:
    """Whether the claim asks if we built the same thing, rather than how good it is."""
    claim = kind.claim
    if claim.check is not None or claim.headline or kind.pairs:
        return bool(claim.check)
    entries = (setup.strategies.get(claim.subjects[0]) for setup in plan.columns.values())
    built_in = is_built_in_baseline(claim.subjects[0]) or any(e and e.settings.is_baseline for e in entries)
    return built_in or claim.metric in _DESCRIBE_THE_SYSTEM


def headline_ids(kinds: Collection[ClaimKind], plan: Plan) -> set[str]:
    """The claims that are marked so; if none is, all but the checks."""
    marked = {kind.claim.id for kind in kinds if kind.claim.headline}
    return marked or {kind.claim.id for kind in kinds if not is_check(kind, plan)}


def family_name(kind: ClaimKind, headlines: Collection[str]) -> str | bool:
    """The headline claims are one Holm family and the rest another. A denial of edges is its own."""
    return kind.claim.id in headlines if kind.asserts_edges else kind.claim.id


def family_of(kind: ClaimKind, kinds: Iterable[ClaimKind], headlines: Collection[str]) -> list[ClaimKind]:
    """The claims whose tests Holm's method adjusts together with this one's."""
    return [other for other in kinds if family_name(other, headlines) == family_name(kind, headlines)]


def why_not_applicable(
    kind: ClaimKind, plan: Plan, name: str, present: Collection[str] = (), parts: Collection[str] = ()
) -> Finding | None:
    """`present` and `parts` are what has runs, since an imported setup need not list either."""
    claim, setup = kind.claim, plan.setups[name]
    if claim.setups and (setup.reading.setup if setup.reading else name) not in claim.setups:
        return _not_applicable("The claim is about another set-up.")
    for key in (claim.id, *claim.names):
        if key in setup.not_comparable:
            return _not_applicable(f"Not comparable: {setup.not_comparable[key].strip().removesuffix('.')}.")
    if setup.level == "L3" and not kind.pairs:
        return _not_applicable(
            "The figure belongs to the paper's own data, and we tested on others.",
            "Could you share your data, or its source and dates, so that we can test your own window?",
        )
    imported = setup.source == "imported"
    absent = [strategy for strategy in claim.names if strategy not in (*setup.strategies, *present, ZERO)]
    if imported and absent:
        # It may yet be imported, unless this setup lists what it holds and another lists this strategy.
        lists_its_own = setup.strategies.keys() - set(setup.baselines) and not claim.setups
        elsewhere = {strategy for other in plan.columns.values() for strategy in other.strategies}
        absent = [strategy for strategy in absent if lists_its_own and strategy in elsewhere]
    if absent:
        return _not_applicable(f"We do not test {listed(absent)} here.")
    if claim.part and not parts_named(claim.part, (*setup.parts, *parts)):
        stands_for_it = claim.setups and not setup.parts
        if not stands_for_it and (setup.parts or not imported):
            return _not_applicable(f"We do not test on {claim.part} here.")
    return None


def _not_applicable(sentence: str, question: str = "") -> Finding:
    return Finding(kind="not-applicable", long=sentence, short=sentence, question=question)


def printed_value(claims: Claims, claim: Claim, strategy: str) -> float | None:
    """From the tables, and never from another claim, so that adding a claim changes no other's verdict."""
    if strategy == ZERO:
        return METRICS[claim.metric].no_edge
    tables = (table for table in claims.tables if table.part == claim.part)
    figures = ((table, table.figure(strategy, claim.metric)) for table in tables)
    money = claim.metric == "final_value"
    values = {figure.value / ((money and table.initial_value) or 1) for table, figure in figures if figure}
    return values.pop() if len(values) == 1 else None


def claimed_gaps(
    kind: ClaimKind, claims: Claims, stand_in: FigureOf, other_data: bool, years: float | None
) -> dict[Pair, float]:
    """The paper's edges. A total says nothing of a window of another length."""
    if other_data and kind.claim.metric in _GROW_WITH_THE_WINDOW:
        theirs = printed_years(claims, kind.claim)
        if not (years and theirs and math.isclose(years, theirs, rel_tol=_SAME_LENGTH)):
            return {}
    printed = partial(printed_value, claims, kind.claim)
    gaps = {pair: kind.claimed_gap(pair, printed, stand_in) for pair in kind.pairs}
    return {pair: gap for pair, gap in gaps.items() if gap is not None and math.isfinite(gap)}


def printed_years(claims: Claims, claim: Claim, periods_per_year: float | None = None) -> float | None:
    """The length of the paper's window, if its tables agree on one."""
    lengths = set()
    for table in (table for table in claims.tables if table.part == claim.part):
        if table.start and table.end:
            lengths.add(((table.end - table.start).days + 1) / 365.25)
        elif table.periods:
            lengths.add(
                table.periods / (table.periods_per_year or periods_per_year or UNDATED_PERIODS_PER_YEAR)
            )
    return (
        max(lengths) if lengths and math.isclose(min(lengths), max(lengths), rel_tol=_SAME_LENGTH) else None
    )
