"""Readings: the plausible ways to fill in what a paper leaves unstated, each as a derived setup."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import count, product
from typing import Annotated, Literal

from pydantic import Field

from retest.base.files import content_hash
from retest.base.lab import NAME
from retest.base.limits import MAX_READINGS
from retest.errors import BadInput
from retest.spec.changes import SetupChanges
from retest.spec.model import Effect, Model, Name, Text, key
from retest.spec.setup import Reading, Setup

Design = Literal["one-at-a-time", "grid"] | Annotated[int, Field(ge=2, le=MAX_READINGS)]
_Row = tuple[str | None, ...]
"""An answer to each question; None is the plan's own."""
_TRIES_A_ROW = 20


class Question(Model):
    """One thing that the paper leaves unstated."""

    effect = Effect.JUDGING
    question: Text = key("In words, as you would put it to the authors.", affects=Effect.PROSE)
    ours: Text = key("The plan's own answer, in a few words.", affects=Effect.PROSE)
    answers: dict[Name, SetupChanges] = key(
        "The other plausible answers by name, each with a `title` and the keys of the setup that it changes.",
        min_length=1,
        max_length=MAX_READINGS,
    )
    setups: tuple[Name, ...] | None = key(
        "The setups to vary. Default: the primary one.", None, min_length=1, unique=True
    )
    strategies: tuple[Name, ...] | None = key(
        "The strategies to run again, beside the baselines and any ensemble that they are members of. "
        "Default: all.",
        None,
        min_length=1,
        unique=True,
    )

    def title_of(self, answer: str | None) -> str:
        """An answer in words; None is the plan's own."""
        return self.ours if answer is None else self.answers[answer].title or answer


def derived_setups(
    name: str, setup: Setup, questions: Mapping[str, Question], design: Design
) -> Iterator[tuple[str, Setup]]:
    """Every other reading of a setup. A reading keeps its name, and so its runs, when others are added."""
    ensembles = _ensembles(setup) if questions else {}
    for row in _rows([(None, *question.answers) for question in questions.values()], design):
        answers = {label: answer for label, answer in zip(questions, row, strict=True) if answer}
        varied = setup.to_json()
        varied.pop("contrast", None)
        kept = set(setup.strategies)
        changed_by: dict[str, str] = {}
        for label, answer in answers.items():
            changes = questions[label].answers[answer]
            for path in sorted(changes.paths()):
                if (other := changed_by.setdefault(path, label)) != label:
                    raise BadInput(f"{other} and {label} both change {path}. Make them one question.")
            varied = changes.applied_to(varied)
            named = set(questions[label].strategies or kept)
            named |= {each for each, members in ensembles.items() if members & named}
            kept &= {*named, *setup.baselines} & varied["strategies"].keys()
        if kept == set(setup.baselines) != set(setup.strategies):
            continue
        # Controls explain the plan's own reading, and would double the cost of every other.
        varied |= {
            "strategies": {s: own | {"controls": []} for s, own in varied.get("strategies", {}).items()},
            "title": "; ".join(questions[label].title_of(answer) for label, answer in answers.items()),
            "reading": Reading(setup=name, answers=answers),
        }
        derived = Setup.model_validate(varied)
        kept = kept.union(*(members for each, members in _ensembles(derived).items() if each in kept))
        strategies = {each: strategy for each, strategy in derived.strategies.items() if each in kept}
        yield _name_of(name, answers), derived.model_copy(update={"strategies": strategies})


def _ensembles(setup: Setup) -> dict[str, set[str]]:
    """Each with the members that it has in any part."""
    names = [name for name, strategy in setup.strategies.items() if strategy.settings.members]
    forms = [setup, *map(setup.in_part, setup.parts)] if names else []
    return {name: {each for form in forms for each in form.strategy(name).settings.members} for name in names}


def _name_of(setup: str, answers: Mapping[str, str]) -> str:
    name = "+".join([setup, *(f"{label}-{answers[label]}" for label in sorted(answers))])
    return name if NAME.fullmatch(name) else f"{setup[:40]}+{content_hash(name)[:12]}"


def _rows(choices: list[_Row], design: Design) -> list[_Row]:
    ours: _Row = (None,) * len(choices)
    grid = math.prod(map(len, choices))
    size = 1 + sum(len(answers) - 1 for answers in choices) if design == "one-at-a-time" else grid
    size = min(size, design) if isinstance(design, int) else size
    if size > MAX_READINGS:
        raise BadInput(
            f"these make {size:,} readings; the limit is {MAX_READINGS:,}. "
            "Set `reading_design` to a number, for a balanced sample of them."
        )
    if design == "one-at-a-time":
        return [
            (*ours[:at], one, *ours[at + 1 :]) for at, answers in enumerate(choices) for one in answers[1:]
        ]
    return (list(product(*choices)) if size == grid else _balanced_sample(choices, size))[1:]


def _balanced_sample(choices: list[_Row], size: int) -> list[_Row]:
    """Distinct rows, the plan's own first, that use each answer to a question about equally often.

    Ties are broken by a hash, since no library promises the same random draws in its later versions.
    """
    rows: list[_Row] = [(None,) * len(choices)]
    uses = [Counter[str | None]([None]) for _ in choices]
    for attempt in count():
        if len(rows) == size:
            break
        strict = attempt < _TRIES_A_ROW * size
        row = tuple(
            min(answers, key=lambda one: (strict * used[one], content_hash([attempt, at, one])))
            for at, (answers, used) in enumerate(zip(choices, uses, strict=True))
        )
        if row not in rows:
            rows.append(row)
            for answer, used in zip(row, uses, strict=True):
                used[answer] += 1
        elif strict and len(rows) > 1:
            # The least used answers may leave only rows that are taken, so undo the latest.
            for answer, used in zip(rows.pop(), uses, strict=True):
                used[answer] -= 1
    return rows
