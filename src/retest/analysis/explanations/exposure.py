"""Exposure: the rival, scaled to how much the strategy has in the market."""

from dataclasses import replace

import numpy as np

from retest.analysis.explanations.matchup import Matchup
from retest.analysis.explanations.results import Explanation
from retest.stats.curves import Curves, ratio


def exposure(matchup: Matchup) -> Explanation | None:
    """The rival's excess return times the ratio of mean exposures, or times beta where that is unknown."""
    if not matchup.by_part or matchup.evidence.is_zero(matchup.versus):
        return None
    ours, theirs = (
        matchup.sample.spread(name, "exposure").mean for name in (matchup.strategy, matchup.versus)
    )
    # Stored exposure adds shorts to longs, which says nothing of how far a book follows the market.
    if ours > 0 and theirs > 0 and not _has_shorts(matchup):
        scale, how = (
            ours / theirs,
            f"is {'only ' * (ours < 0.9 * min(theirs, 1))}{ours:.0%} invested on average",
        )
    else:
        scale = float(np.mean([_beta(*pair) for pair in matchup.by_part]))
        how = f"has a beta of {scale:.2f} to {matchup.rival_title}"
    if not np.isfinite(scale):
        return None
    scaled = matchup.mean(_scaled(rival, scale) for _, rival in matchup.by_part)
    show = matchup.metric.show
    return matchup.found(
        "Exposure",
        matchup.share(matchup.gap_of((scaled, matchup.rival_level))),
        f"{matchup.title} {how}. Scaled to match, the {matchup.metric.label} of {matchup.rival_title} is "
        f"{show(scaled)}, against {show(matchup.level)} for {matchup.title}.",
        scale=scale,
        rival_scaled=scaled,
    )


def _has_shorts(matchup: Matchup) -> bool:
    runs = (run for name in (matchup.strategy, matchup.versus) for run in matchup.evidence.finished(name))
    return any(np.min(run.weights.values, initial=0) < 0 for run in runs if run.weights)


def _beta(ours: Curves, rival: Curves) -> float:
    covariance = np.cov(ours.excess.mean(axis=0), rival.excess.mean(axis=0), ddof=0)
    return float(ratio(covariance[0, 1], covariance[1, 1]))


def _scaled(curves: Curves, scale: float) -> Curves:
    return replace(curves, returns=np.maximum(curves.risk_free + scale * curves.excess, -1))
