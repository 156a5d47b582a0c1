"""Learning: the same network untrained, and trained on shuffled inputs."""

from retest.analysis.explanations.matchup import MOST, Matchup
from retest.analysis.explanations.results import Explanation


def untrained(matchup: Matchup) -> Explanation | None:
    """The share of the gap that the network has before any training."""
    return _control(matchup, "untrained", "Training", "Untrained")


def placebo(matchup: Matchup) -> Explanation | None:
    """The share of the gap that remains when the inputs carry no information."""
    return _control(matchup, "placebo", "The inputs", "Trained on shuffled inputs")


def _control(matchup: Matchup, variant: str, cause: str, opening: str) -> Explanation | None:
    control = matchup.sample.spread(matchup.strategy, matchup.metric.name, variant)
    if not control.n:
        return None
    share, show = matchup.share(matchup.gap_of((control.mean, matchup.rival_level))), matchup.metric.show
    no_better = matchup.gap_of((matchup.level, control.mean)) <= 0
    figures = f"{matchup.metric.label} {show(control.mean)}, against {show(matchup.level)}."
    sentence = f"{opening}, {matchup.title} does worse: {figures}"
    if no_better:
        sentence = f"For {matchup.title} we see no gain from {cause.lower()}. {opening}, it has {figures}"
    return matchup.found(
        cause,
        share if matchup.gap > 0 else 0,
        sentence,
        no_better or (matchup.gap > 0 and share >= MOST),
        control=control.mean,
    )
