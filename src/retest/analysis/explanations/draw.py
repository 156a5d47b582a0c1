"""Luck of the draw: where the runs, and the printed figure, fall among random portfolios."""

import numpy as np

from retest.analysis.explanations.matchup import Matchup
from retest.analysis.explanations.results import Draws, Explanation
from retest.base.words import listed
from retest.stats.seeds import spread

# Runs in this middle part of the random portfolios show no choice of assets worth the name.
_MIDDLE = (10, 90)


def luck_of_the_draw(matchup: Matchup) -> Explanation | None:
    """It matters if the runs do as random portfolios do, and those vary by as much as the gap."""
    random, metric = matchup.random.get(matchup.strategy), matchup.metric
    if random is None or metric.name not in random.metrics or matchup.curves is None:
        return None
    draws, ours = random.metrics[metric.name], matchup.sample.spread(matchup.strategy, metric.name)
    rank, show = _percentile(draws, ours.mean, metric.direction), metric.show
    own = show(ours.mean) + (f" ± {show(ours.sd)}" if ours.n > 1 else "")
    sentence = (
        f"{matchup.title} holds in effect {random.effective_holdings:.1f} of {random.assets:,} assets. "
        f"Its {metric.label} is {own}, where random portfolios of the same concentration and turnover give "
        f"{show(draws.mean)} ± {show(draws.sd)}"
    )
    figures = {"holdings": random.effective_holdings, "mean": draws.mean, "sd": draws.sd, "percentile": rank}
    if matchup.printed is not None:
        figures["printed_percentile"] = above = _percentile(draws, matchup.printed, metric.direction)
        sentence += (
            f"; {f'{100 - above:.0f}%' if above < 99.5 else 'under 1%'} of them reach the printed figure"
        )
    if rank > _MIDDLE[1]:
        sentence += ". They never move to cash, so a lead over them may come from timing alone"
    ordinary = _MIDDLE[0] <= rank <= _MIDDLE[1] and draws.sd > max(matchup.negligible, abs(matchup.gap) / 2)
    share = matchup.share(metric.direction * draws.concentration_effect)
    plain = (
        f"{matchup.title} in effect holds about {random.effective_holdings:.0f} of the {random.assets:,} "
        f"assets, and does much as random picks of that many do."
    )
    sentence = f"{sentence}. {_with_peers(matchup)}".strip()
    return matchup.found("Luck of the draw", share, sentence, ordinary, plain, **figures)


def _with_peers(matchup: Matchup) -> str:
    """The same over every run of the learners that trade alike, which are many more than one strategy's."""
    metric, show = matchup.metric.name, matchup.metric.show
    random = {name: own for name, own in matchup.random.items() if metric in own.metrics}
    if len(random) < 2:
        return ""
    values = [matchup.evidence.sample(name).values(name, metric) for name in random]
    ours, runs = spread(np.concatenate(values)), [len(own) for own in values]
    rows = [
        (own.effective_holdings, own.metrics[metric].mean, own.metrics[metric].sd) for own in random.values()
    ]
    holdings, means, sds = np.array(rows).T
    mean = np.average(means, weights=runs)
    sd = np.sqrt(np.average(sds**2 + (means - mean) ** 2, weights=runs))
    return (
        f"All {sum(runs)} runs of {listed(map(matchup.evidence.title, random))} hold "
        f"{np.average(holdings, weights=runs):.1f} and give {show(ours.mean)} ± {show(ours.sd)}, against "
        f"{show(mean)} ± {show(sd)} at random."
    )


def _percentile(draws: Draws, value: float, direction: int) -> float:
    """The share of random portfolios, in percent, that do worse than this."""
    below = float(np.interp(value, draws.percentiles, np.linspace(0, 100, len(draws.percentiles))))
    return below if direction > 0 else 100 - below
