"""Which seed each imported curve is."""

import re
from collections.abc import Sequence
from itertools import chain, count, islice

from retest.errors import BadInput
from retest.readers import Curve
from retest.readers.choice import seed_in


def seeds_of(
    curves: Sequence[Curve], given: Sequence[int], planned: Sequence[int], taken: set[int]
) -> list[int]:
    """As given; else as the columns or file names say; else the next ones that are free."""
    if given:
        if len(given) != len(curves) or min(given) < 0:
            raise BadInput(
                f"Give --seed a number from 0 once for each of the {len(curves):,} runs, in their order."
            )
        return list(given)
    in_columns = [curve.seed for curve in curves]
    in_files = [seed_in(curve.path.name.partition(".")[0]) for curve in curves]
    in_folders = [seed_in(curve.path.parent.name, bare=False) for curve in curves]
    for named in (in_columns, in_files, in_folders, _varying_number([str(curve.path) for curve in curves])):
        seeds = [seed for seed in named if seed is not None]
        if len(set(seeds)) == len(curves):
            return seeds
    free = (seed for seed in chain(planned, count(max(planned, default=-1) + 1)) if seed not in taken)
    return list(islice(free, len(curves)))


def _varying_number(paths: list[str]) -> list[int]:
    """The one number in which names such as ppo_1.csv and ppo_10.csv differ."""
    parts = [re.split(r"(\d{1,9})", path) for path in paths]
    if len({len(split) for split in parts}) > 1:
        return []
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    return (
        [int(part) for part in varying[0]]
        if len(varying) == 1 and all(map(str.isdecimal, varying[0]))
        else []
    )
