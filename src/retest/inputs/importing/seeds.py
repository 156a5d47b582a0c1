"""Which run each imported curve or table of decisions is."""

import re
from collections.abc import Sequence
from itertools import chain, count, islice
from pathlib import Path

from retest.errors import BadInput
from retest.inputs.importing.target import Target
from retest.inputs.readers.choice import seed_in
from retest.records.run import RunKey

# A longer number is more likely a year or a count of steps.
_LAST_NUMBER = re.compile(r"(?!.*\d{4}).*[^\W_][ _-](\d{1,3})")


def run_keys(
    target: Target,
    strategy: str,
    paths: Sequence[Path],
    given: Sequence[int] = (),
    replace: bool = False,
    in_tables: Sequence[int | None] = (),
) -> list[RunKey]:
    """Seeds are as `given`; else as the tables, their files or their folders say; else the next free ones."""
    if target.is_deterministic(strategy):
        if len(paths) > 1 or given:
            raise target.not_one_run(strategy, "--seed is given" if given else f"{len(paths):,} are given")
        return [target.only_run(strategy)]
    if given and (len(set(given)) != len(paths) or len(given) != len(paths) or min(given) < 0):
        raise BadInput(
            f"Give --seed once for each of the {len(paths):,} runs, in their order: distinct, from 0."
        )
    taken = {
        run.key.seed for run in target.stored if run.key.strategy == strategy and run.source != "metrics"
    }
    planned = target.setup.strategy(strategy).seeds
    free = (n for n in chain(planned, count(max(planned, default=-1) + 1)) if replace or n not in taken)
    seeds = given or _if_distinct(in_tables) or _in_names(paths) or list(islice(free, len(paths)))
    return [target.key(strategy, seed) for seed in seeds]


def _in_names(paths: Sequence[Path]) -> list[int]:
    if any(path.name.startswith("<") for path in paths):  # pandas objects without a name
        return []
    stems = [path.name.partition(".")[0] for path in paths]
    return (
        _if_distinct(list(map(seed_in, stems)))
        or _if_distinct([seed_in(path.parent.name, bare=False) for path in paths])
        or _if_distinct(_varying_number([str(path) for path in paths]))
        or _if_distinct(
            [int(found[1]) if (found := _LAST_NUMBER.fullmatch(stem)) else None for stem in stems]
        )
    )


def _if_distinct(named: Sequence[int | None]) -> list[int]:
    seeds = [seed for seed in named if seed is not None]
    return seeds if len(set(seeds)) == len(named) else []


def _varying_number(paths: list[str]) -> list[int]:
    """The one number in which names such as ppo_1.csv and ppo_10.csv differ."""
    parts = [re.split(r"(\d{1,9})", path) for path in paths]
    if len({len(split) for split in parts}) > 1:
        return []
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    return list(map(int, varying[0])) if len(varying) == 1 and all(map(str.isdecimal, varying[0])) else []
