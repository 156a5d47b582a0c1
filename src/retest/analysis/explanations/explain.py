"""Every cause of every headline gap. A new cause is one function, listed in `CAUSES`."""

import math
from collections.abc import Callable, Iterable, Mapping

from retest.analysis.evidence import SetupEvidence
from retest.analysis.explanations import (
    assets,
    baselines,
    costs,
    draw,
    exposure,
    learning,
    periods,
    readings,
    selection,
)
from retest.analysis.explanations.matchup import Matchup, peers
from retest.analysis.explanations.results import Explained, Explanation, RandomPortfolios
from retest.analysis.verdicts.results import NOT_APPLICABLE, ClaimResult
from retest.records.evidence import Evidence
from retest.records.run import RunKey
from retest.stats.metrics import METRICS

# Where several account for about as much, the more specific comes first.
CAUSES: list[Callable[[Matchup], Explanation | None]] = [
    readings.other_reading,
    costs.costs,
    exposure.exposure,
    assets.best_asset,
    periods.best_months,
    periods.best_days,
    draw.luck_of_the_draw,
    learning.placebo,
    learning.untrained,
    baselines.simpler_strategy,
    selection.tries,
    selection.persistence,
]


def explain(
    claims: Iterable[ClaimResult], setups: Mapping[str, SetupEvidence], evidence: Evidence
) -> tuple[Explained, ...]:
    """For each strategy of a headline claim, against the claim's rival or else the benchmark."""
    alike: dict[tuple[str, str | None, str, str, str], list[ClaimResult]] = {}
    for claim in claims:
        rival = claim.versus or setups[claim.setup].benchmark
        if claim.headline and claim.verdict != NOT_APPLICABLE and rival:
            for name in claim.strategies:
                if name != rival:
                    alike.setdefault((claim.setup, claim.part, name, rival, claim.metric), []).append(claim)
    found = []
    for (setup, part, name, rival, metric), own in alike.items():
        claim = max(own, key=lambda claim: claim.claimed is not None)
        runs = setups[setup].named(part) if part else setups[setup]
        keys = (RunKey(setup, peer, part=part or "") for peer in peers(runs, name))
        random = {key.strategy: facts for key in keys if (facts := evidence.facts(key, RandomPortfolios))}
        matchup = Matchup(claim, name, rival, METRICS[metric], runs, setups, random)
        if math.isfinite(matchup.gap) and not matchup.sample.lacking([name, rival]):
            found.append(_explained(matchup, [claim.id for claim in own]))
    return tuple(found)


def _explained(matchup: Matchup, claims: list[str]) -> Explained:
    causes = [found for cause in CAUSES if (found := cause(matchup))]
    # Shares within a fifth of each other are a tie, since each is only an estimate.
    causes.sort(key=lambda found: (not found.matters, -round(5 * found.share)))
    return Explained(
        strategy=matchup.strategy,
        versus=matchup.versus,
        metric=matchup.metric.name,
        setup=matchup.claim.setup,
        part=matchup.claim.part,
        claims=tuple(claims),
        gap=matchup.level - matchup.rival_level,
        explanations=tuple(causes),
        by_period=periods.by_period(matchup),
    )
