"""A simpler strategy: another of the plan's baselines that has the same lead."""

import math

from retest.analysis.explanations.matchup import Matchup
from retest.analysis.explanations.results import Explanation

# The best of several baselines is picked here, so it has to match nearly all of the lead.
_NEARLY_ALL = 0.8


def simpler_strategy(matchup: Matchup) -> Explanation | None:
    """The share of the strategy's lead over its rival that the best other baseline has too."""
    evidence, metric = matchup.evidence, matchup.metric
    if matchup.gap <= 0 or matchup.versus not in evidence.baselines:
        return None
    levels = {
        name: evidence.sample(matchup.strategy, matchup.versus, name).spread(name, metric.name).mean
        for name in evidence.baselines
        if name not in (matchup.strategy, matchup.versus) and not matchup.sample.lacking([name])
    }
    known = [name for name, level in levels.items() if math.isfinite(level)]
    if not known:
        return None
    best = max(known, key=lambda name: metric.direction * levels[name])
    share = matchup.share(matchup.gap_of((levels[best], matchup.rival_level)))
    does = "as well or better" if share == 1 else "nearly as well" if share >= _NEARLY_ALL else "worse"
    return matchup.found(
        "A simpler strategy",
        share,
        f"{evidence.title(best)}, another baseline, does {does}: {metric.label} "
        f"{metric.show(levels[best])}, against {metric.show(matchup.level)} for {matchup.title}.",
        share >= _NEARLY_ALL,
        baseline=levels[best],
    )
