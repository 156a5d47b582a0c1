"""Where imported runs go in a registered study."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from retest.base.lab import NAME, as_name, checked_name
from retest.base.words import quoted
from retest.errors import BadInput
from retest.inputs.readers.names import key
from retest.records.run import Run, RunKey
from retest.records.study import Study
from retest.spec.kinds import RISK_FREE, STRATEGY_KINDS, is_built_in_baseline
from retest.spec.schema import suggestion
from retest.spec.setup import Setup


@dataclass(frozen=True)
class Imported:
    runs: list[Run]
    readings: list[str]
    """How each file was read."""
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Target:
    """One setup of a study, or one part of it."""

    study: Study
    name: str
    by_part: dict[str, list[Run]]
    """The setup's stored runs, without controls."""
    part: str = ""

    @classmethod
    def named(cls, study: Study, name: str | None) -> Self:
        """The setup of this name, or else the plan's only one."""
        setups = study.protocol.plan.columns
        if not name and len(setups) > 1:
            raise BadInput(f"The plan has several setups. Add --setup with one of {', '.join(setups)}.")
        found = _spelled_as(name, study.protocol.plan.setups) if name else next(iter(setups))
        if found not in study.protocol.plan.setups:
            raise BadInput(f"The plan has no setup {name!r}. {suggestion(found, setups)}")
        by_part: dict[str, list[Run]] = defaultdict(list)
        for run in study.stored_runs(found):
            if not run.key.variant:
                by_part[run.key.part].append(run)
        return cls(study, found, by_part)

    def in_parts(self, labels: Iterable[str]) -> dict[str, Self]:
        """For each label of a part, as a table or the user writes it. "" is the whole setup."""
        planned = self.study.protocol.plan.setups[self.name].parts
        known = [
            *planned,
            *self.by_part,
            *(claim.part for claim in self.study.protocol.claims.claims if claim.part),
        ]
        taken: dict[str, str] = {}
        for label in dict.fromkeys(labels):
            name = label and checked_name(_spelled_as(_as_name(label), known), "a part's name")
            if name and planned and name not in planned:
                # A table's label may also name a window, where the plan names only the ticker.
                within = [part for part in planned if f"_{key(part)}_" in f"_{key(label)}_"]
                if len(within) != 1:
                    raise BadInput(
                        f"Setup {self.name} has no part {label!r}. Choose among {quoted(list(planned))} with "
                        "--part, or amend the plan."
                    )
                name = within[0]
            if taken.setdefault(name, label) != label:
                raise BadInput(
                    f"Both {taken[name]!r} and {label!r} would be part {name}. Choose with --part."
                )
        return {label: replace(self, part=name) for name, label in taken.items()}

    @cached_property
    def setup(self) -> Setup:
        return self.study.protocol.plan.setups[self.name].in_part(self.part)

    @property
    def stored(self) -> list[Run]:
        return self.by_part.get(self.part, [])

    @cached_property
    def expected(self) -> list[str]:
        """The strategies that the plan or the claims name."""
        claims = self.study.protocol.claims.claims
        return sorted({*self.setup.strategies, *(name for claim in claims for name in claim.names)})

    def key(self, strategy: str, seed: int | None) -> RunKey:
        return RunKey(self.name, strategy, seed, part=self.part)

    def strategy(self, written: str) -> str:
        """The study's own spelling of a strategy that may be imported here."""
        known = [*self.expected, *filter(is_built_in_baseline, STRATEGY_KINDS)]
        name = checked_name(_spelled_as(written, known), "a strategy name")
        if self.setup.source != "imported" and name not in self.setup.strategies:
            raise BadInput(
                f"Setup {self.name} has no strategy {name!r}. "
                'Add it to the plan with kind = "imported", and amend.'
            )
        if name == RISK_FREE or not self.setup.strategy(name).settings.is_imported:
            raise BadInput(
                f"retest computes {name!r} of setup {self.name} itself, with `retest run`. "
                'To import it instead, give it kind = "imported" in the plan, and amend.'
            )
        if self.setup.parts and not self.part and name not in self.setup.baselines:
            raise BadInput(
                f"Setup {self.name} has parts. Give --part one of {quoted(list(self.setup.parts))}."
            )
        return name

    def labelled(self, label: str) -> str:
        """The strategy of a table's label: `Buy & Hold` becomes `buy-hold`."""
        return self.strategy(label if NAME.fullmatch(label) else _as_name(label).lower())

    def is_deterministic(self, strategy: str) -> bool:
        return self.setup.strategy(strategy).deterministic

    def only_run(self, strategy: str) -> RunKey:
        """Where a strategy's one run goes. It has a seed if it predates being declared without randomness."""
        stored = {run.key for run in self.stored if run.key.strategy == strategy}
        if len(stored) > 1 and self.is_deterministic(strategy):
            raise self.not_one_run(strategy, f"{len(stored)} are stored")
        if len(stored) > 1:
            raise BadInput(
                f"Setup {self.name} holds several runs of {strategy!r}, so it cannot be the one curve given. "
                f"Import the file as one more seed, with --strategy {strategy}."
            )
        return stored.pop() if stored else self.key(strategy, None if self.is_deterministic(strategy) else 0)

    def baseline(self, written: list[str]) -> str:
        """The strategy of a curve that is given as the baseline, under these names of its column and file.

        That is the rival which they name; else the benchmark, or the claims' only rival.
        """
        baselines = list(self.setup.baselines)
        versus = list(
            dict.fromkeys(claim.versus for claim in self.study.protocol.claims.claims if claim.versus)
        )
        named = [rival for name in written for rival in (*baselines, *versus) if key(rival) == key(name)]
        if not named and not baselines and len(versus) > 1:
            raise BadInput(
                f"The claims compare with {', '.join(versus)}, and the baseline is named after none of them. "
                "Import it on its own, with --strategy NAME."
            )
        return self.strategy((named or baselines or versus or written[::-1])[0])

    def remarks(self, strategy: str) -> list[str]:
        if strategy in self.expected:
            return []
        return [f"No claim or plan names {strategy!r}. {suggestion(strategy, self.expected)}"]

    def not_one_run(self, strategy: str, given: str) -> BadInput:
        return BadInput(
            f"{strategy!r} has no randomness, so it has one run, but {given}. Give one, or set "
            f"deterministic = false under [setups.{self.name}.strategies.{strategy}] and amend."
        )


def refuse_alike(strategy: str, labels: Iterable[tuple[Path, str]]) -> None:
    """`PPO` and `PPO+` give one name, but a file that holds both does not hold seeds of one strategy."""
    seen: dict[Path, str] = {}
    for path, label in labels:
        if seen.setdefault(path, label) != label:
            raise BadInput(f"{path}: both {seen[path]!r} and {label!r} would be {strategy}. Rename one.")


def _as_name(label: str) -> str:
    """Without what a folder's name cannot hold."""
    is_plain = label.isascii() and label.isprintable() and not NAME.fullmatch(label)
    return (is_plain and as_name(label)) or label


def _spelled_as(written: str, known: Iterable[str]) -> str:
    """`Equal weight` is the plan's `equal-weight`."""
    names, wanted = list(known), key(written)
    if written in names or "(" in written or "+" in written:
        return written
    alike = {name for name in names if key(name) == wanted}
    return alike.pop() if len(alike) == 1 else written
