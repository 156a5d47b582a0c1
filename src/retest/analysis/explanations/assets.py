"""Assets: the gap without the one that adds most to it."""

from collections import Counter
from dataclasses import replace

from retest.analysis.explanations.matchup import MOST, Matchup
from retest.analysis.explanations.results import Explanation


def best_asset(matchup: Matchup) -> Explanation | None:
    """Had the extra money in that asset earned the average asset's return, evenly over the window.

    Some asset is always best. It accounts only for what it adds beyond an even share of the gap, and beyond
    what the worst one takes away.
    """
    ours, theirs = _gains(matchup, matchup.strategy), _gains(matchup, matchup.versus)
    if not ours or matchup.curves is None or matchup.metric.no_edge is None:
        return None
    setup = matchup.evidence.setup
    # Positions that are sized by their risk could not be moved to other assets dollar for dollar.
    if setup.execution.changed(
        setup.test_execution, setup.strategy(matchup.strategy).execution
    ).volatility_target:
        return None
    sign, (curves, rival) = 1 if matchup.gap > 0 else -1, matchup.curves
    added = {name: sign * (ours.get(name, 0) - theirs.get(name, 0)) for name in sorted({*ours, *theirs})}
    best = max(added, key=added.__getitem__)
    excess = added[best] + min(*added.values(), 0) - max(sum(added.values()), 0) / len(added)

    def level_without(gain: float) -> float:
        shifted = replace(curves, returns=(curves.returns - sign * gain / curves.periods).clip(min=-1))
        return matchup.levels([(shifted, rival)])[0]

    share = matchup.share(matchup.gap_of((matchup.level, level_without(max(excess, 0)))))
    without, show = level_without(added[best]), matchup.metric.show
    opening = f"The {matchup.gap_name} of {matchup.title} rests on one asset. " if share >= MOST else ""
    return matchup.found(
        "One asset",
        share,
        f"{opening}Without its bet on or against {best}, the {matchup.metric.label} of {matchup.title} "
        f"is about {show(without)} at the same risk, against {show(matchup.rival_level)} "
        f"for {matchup.rival_title}.",
        without=without,
    )


def _gains(matchup: Matchup, strategy: str) -> dict[str, float]:
    """By asset, the mean over runs; empty unless each run has them for exactly these days."""
    runs, window = matchup.evidence.finished(strategy), matchup.sample.window
    totals = Counter[str]()
    for run in runs:
        if not (run.weights and window and run.equity is not None and len(run.equity) == window.periods + 1):
            return {}
        totals.update(run.weights.gains)
    return {name: total / len(runs) for name, total in totals.items()}
