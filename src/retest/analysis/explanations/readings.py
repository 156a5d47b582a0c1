"""Readings: a printed figure that comes back only under other answers than the plan's own."""

from retest.analysis.explanations.matchup import Matchup
from retest.analysis.explanations.results import Explanation


def other_reading(matchup: Matchup) -> Explanation | None:
    """The share is of the distance from our mean to the printed figure."""
    claim, printed = matchup.claim, matchup.printed
    if printed is None or claim.readings is None or claim.cell.reached_by:
        return None
    reaching = [reading for reading in claim.readings.curve if reading.answers and reading.reached_by]
    if not reaching:
        return None
    best, show = min(reaching, key=lambda reading: abs(reading.mean - printed)), matchup.metric.show
    return matchup.found(
        "Another reading of the paper",
        1,
        f"No run of {matchup.title} reaches the printed {matchup.metric.label} as we first read the paper. "
        f"With {matchup.setups[best.setup].setup.title}, {best.reached_by} of {best.seeds} "
        f"{'does' if best.reached_by == 1 else 'do'}, and the mean "
        f"goes from {show(claim.cell.mean)} to {show(best.mean)}.",
        plain="",  # The verdict itself names the choice.
        mean=best.mean,
    )
