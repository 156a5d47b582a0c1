"""How far each choice that a paper leaves open moves a claim's figure, beside how far seeds do."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from retest.analysis.verdicts.kinds.kind import ClaimKind
from retest.analysis.verdicts.readings import ReadingVerdict, contrasts, counting
from retest.analysis.verdicts.results import ChoiceEffect, ReadingResult, Readings
from retest.spec.readings import Question
from retest.stats.curves import Floats
from retest.stats.seeds import Spread, mean_interval, spread


def readings_result(
    kind: ClaimKind, readings: Sequence[ReadingVerdict], questions: Mapping[str, Question]
) -> Readings:
    """The specification curve (Simonsohn, Simmons and Nelson, 2020), and each choice's effect."""
    counts = {reading.setup for reading in counting(readings)}
    runs = {reading.setup: kind.runs(reading.facts) for reading in readings}
    curve = [
        ReadingResult(
            setup=reading.setup,
            answers=dict(reading.answers),
            verdict=reading.verdict.verdict,
            mean=runs[reading.setup].mean,
            interval=runs[reading.setup].interval,
            seeds=kind.seeds(reading.facts),
            reached_by=reading.verdict.reached_by,
            unlike=tuple(check.claim for check in reading.unlike),
            counts=reading.setup in counts,
        )
        for reading in readings
    ]
    ran = [reading for reading in readings if reading.has_run]
    variances = [sum(source.sd**2 for source in runs[reading.setup].sources) for reading in ran]
    between = spread([runs[reading.setup].mean for reading in ran])
    return Readings(
        curve=tuple(
            sorted(curve, key=lambda each: math.inf if math.isnan(each.mean) else round(each.mean, 12))
        ),
        choices=_choices(kind, ran, questions),
        sd_between_readings=between.sd,
        sd_between_seeds=math.sqrt(spread(variances).mean) if between.n else math.nan,
    )


def _choices(
    kind: ClaimKind, ran: Sequence[ReadingVerdict], questions: Mapping[str, Question]
) -> tuple[ChoiceEffect, ...]:
    """Least squares of the figure on the answers. With one change at a time, that is the plain difference."""
    answers = list(dict.fromkeys(item for reading in ran for item in reading.answers.items()))
    if not answers:
        return ()
    design = np.array(
        [[1.0, *(reading.answers.get(name) == answer for name, answer in answers)] for reading in ran]
    )
    weights = np.linalg.pinv(design)
    # Too small a sample of the grid cannot tell some answers apart.
    told_apart = [
        np.allclose(row, unit) for row, unit in zip(weights @ design, np.eye(len(weights)), strict=True)
    ]
    changing = {
        (name, reading.answers.get(name))
        for name, pairs in contrasts(ran).items()
        for pair in pairs
        for reading in pair
    }
    measured = kind.measured(ran[0].facts)
    tables = [_by_seed(ran, name) for name in measured]
    choices = []
    for (name, answer), own, known in zip(answers, weights[1:], told_apart[1:], strict=True):
        changes = [_change(table, own) for table in tables if known]
        effect = changes[0].mean - sum(each.mean for each in changes[1:]) if changes else math.nan
        random = [
            each
            for each, s in zip(changes, measured, strict=False)
            if not ran[0].facts.sides[s].deterministic
        ]
        choices.append(
            ChoiceEffect(
                name=name,
                question=questions[name].question,
                answer=questions[name].title_of(answer),
                effect=effect,
                interval=mean_interval(effect, random),
                changes_verdict=(name, answer) in changing,
                partial=not {*kind.claim.subjects} <= {*(questions[name].strategies or kind.claim.subjects)},
            )
        )
    return tuple(
        sorted(choices, key=lambda c: (not c.changes_verdict, -round(abs(np.nan_to_num(c.effect)), 12)))
    )


def _by_seed(ran: Sequence[ReadingVerdict], strategy: str) -> Floats:
    """Readings × seeds, NaN where a seed has no value. One seed of a strategy is one policy, or one start."""
    sides = [reading.facts.sides[strategy] for reading in ran]
    values = [dict(zip(side.seeds or range(len(side.values)), side.values, strict=True)) for side in sides]
    seeds = dict.fromkeys(seed for own in values for seed in own)
    return np.array([[own.get(seed, math.nan) for seed in seeds] for own in values])


def _change(table: Floats, weights: Floats) -> Spread:
    used = ~np.isclose(weights, 0)
    return spread(weights[used] @ table[used])
