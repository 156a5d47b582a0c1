"""One handle on a study's registrations and evidence."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace as changed
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from retest.base.files import RECORDS_FORMAT, content_hash, now, parse_record, text_hash, well_formed
from retest.base.lab import Lab
from retest.errors import BadInput, DamagedLab
from retest.records.changes import changes_since, describe_changes
from retest.records.evidence import Evidence
from retest.records.history import RegistrationHistory
from retest.records.log import Batch, ListedFacts
from retest.records.provenance import Revision
from retest.records.registration import FILE, Registration, read_history
from retest.records.run import Run, RunKey
from retest.records.specs import planned_runs, unplanned
from retest.records.staleness import Staleness, stale_in
from retest.records.store import Store, file_name, folder_name
from retest.spec import Protocol, load_protocol
from retest.spec.kinds import RISK_FREE


class Study:
    """A study's records, found intact. It follows its own additions, and others' whenever it adds."""

    def __init__(self, lab: Lab, protocol: Protocol) -> None:
        """Whether or not this protocol is the registered one. Most callers want `open`."""
        self.lab, self.id, self.protocol = lab, protocol.id, protocol
        with lab.steady():
            self._log_text = self._registered_text()
            self.history = read_history(lab, protocol)
            self.store = Store(lab, protocol.id)
        self._numbers = {entry.sha256: entry.number for entry in self.history}
        if any(run.registration not in self._numbers for run in self.store.everything().values()):
            raise DamagedLab(
                f"claims/{self.id}/{FILE} lacks a registration that runs were made under. Restore it."
            )

    @classmethod
    def open(cls, lab: Lab, study: str) -> Self:
        """The study, if it is registered as its claims and plan now stand; otherwise a refusal."""
        return cls(lab, load_protocol(lab, study)).require_registered()

    def require_registered(self) -> Self:
        """See `open`."""
        if not self.history:
            raise BadInput(
                f"{self.id} is not registered. Freeze its claims and plan with `retest register {self.id}`."
            )
        if changes := changes_since(self.registration, self.protocol):
            raise BadInput(
                f"{describe_changes(self.id, changes)} Undo the change, or record it with "
                f'`retest register {self.id} --amend "WHY"`.'
            )
        # The registered order of claims and setups, which the files may have changed, is the report's.
        self.protocol = self.registration.protocol
        for key in unplanned(self.protocol.plan, ((run.key, run.source) for run in self.store.runs.values())):
            raise DamagedLab(
                f"evidence/{self.id} holds {key}, which the plan lacks. Put it back in the plan, and amend."
            )
        return self

    @property
    def registration(self) -> Registration:
        """The one in force."""
        return self.history[-1]

    @cached_property
    def planned(self) -> list[RunKey]:
        """Every run that `retest run` makes."""
        return planned_runs(self.protocol.plan)

    @property
    def stored(self) -> set[RunKey]:
        """The current runs, stale or not."""
        return {run.key for run in self.store.runs.values()}

    @property
    def missing(self) -> list[RunKey]:
        """Planned, and not stored."""
        stored = self.stored
        return [key for key in self.planned if key not in stored]

    @cached_property
    def why_stale(self) -> dict[RunKey, Staleness]:
        """The stored runs that analysis leaves out until they are replaced."""
        with well_formed(f"claims/{self.id}/{FILE}"):
            return stale_in(self.store, self.history)

    @property
    def stale(self) -> set[RunKey]:
        """See `why_stale`."""
        return set(self.why_stale)

    def renewal(self, key: RunKey) -> str:
        """The command that replaces a stale run."""
        setup = self.protocol.plan.setups[key.setup]
        if key.strategy == RISK_FREE or not setup.strategy(key.strategy).settings.is_imported:
            return f'retest run {self.id} --replace "WHY"'
        return f'{self.import_command(key)} --replace "WHY"'

    def import_command(self, key: RunKey) -> str:
        """The command that imports this strategy's curves again, or trades its decisions again."""
        listed = self.store.runs.get(file_name(key))
        is_curve = listed is not None and listed.source == "curve"
        reading = self.protocol.plan.setups[key.setup].reading
        own = key.group._replace(setup=reading.setup) if reading and not is_curve else key.group
        kind = self._kinds_of_decisions.get(own, "weights")
        place = f"--setup {own.setup}{own.part and f' --part {own.part}'} --strategy {own.strategy}"
        return f"retest import {self.id} {place} {'FILE...' if is_curve else f'--{kind} FILE --decided WHEN'}"

    @cached_property
    def _kinds_of_decisions(self) -> dict[RunKey, str]:
        traded = {run.key.group: name for name, run in self.store.runs.items() if run.source == "weights"}
        return {group: self.store.load(name).record.decisions for group, name in traded.items()}

    def set_aside_for(self, reason: str) -> set[RunKey]:
        """The runs that were replaced or retired with this reason."""
        fixes = (fix for fix in self.store.log.corrections if fix.reason == reason)
        return {self.store.set_aside[name].key for fix in fixes for name in fix.files}

    def stored_runs(self, setup: str | None = None) -> list[Run]:
        """As stored: stale ones too, and a run's imported metrics apart from its curve."""
        runs = []
        for name, listed in self.store.runs.items():
            if setup in (None, listed.setup):
                runs.append(run := self.store.load(name))
                expected = listed.key, listed.source, self._numbers.get(listed.registration, run.registration)
                if (run.key, run.source, run.registration) != expected:
                    raise DamagedLab(
                        f"{self.store.place(name)} is not the run that the log lists. Restore both."
                    )
        return runs

    @cached_property
    def runs(self) -> list[Run]:
        """Valid runs, controls and failures included. A run's curve and its imported metrics are one run."""
        valid = [run for run in self.stored_runs() if run.key not in self.why_stale]
        by_key = {run.key: run for run in valid if run.source != "metrics"}
        for run in valid:
            if run.source == "metrics":
                curve = by_key.get(run.key, run)
                by_key[run.key] = changed(curve, metrics=run.metrics | curve.metrics, precision=run.precision)
        return [by_key[key] for key in sorted(by_key, key=lambda key: key.order)]

    @cached_property
    def evidence(self) -> Evidence:
        """All that analysis may know."""
        runs, derived = self.runs, self._derived()
        # Only the last registration has been compared with a valid plan.
        with well_formed(f"claims/{self.id}/{FILE}"):
            history = RegistrationHistory(self.history, runs)
            provenance = history.provenance(self.store, self.missing, self.why_stale)
            return Evidence(self.protocol, runs, history.labels(), self.history, provenance, derived)

    def add(self, runs: Sequence[Run], replace: str | None = None, retire: Iterable[RunKey] = ()) -> None:
        """Store all of these runs or none.

        An existing run is refused unless `replace` gives a reason. It is then moved aside, as are the runs
        named in `retire`, and listed as a correction.
        """
        with self.lab.locked():
            self._catch_up()
            history = self.history
            if self._registered_text() != self._log_text:
                history = read_history(self.lab, self.protocol)
            if any(run.registration < len(history) for run in runs):
                for key in unplanned(history[-1].protocol.plan, ((run.key, run.source) for run in runs)):
                    raise BadInput(
                        f"The plan was amended meanwhile, and no longer has {key}. Repeat the command."
                    )
            self.store.add(runs, [entry.sha256 for entry in history], replace, set(retire))

    def keep_facts(self, facts: Mapping[RunKey, BaseModel]) -> None:
        """Store what was worked out from these strategies' runs as this handle knows them.

        See `Evidence.facts`. A file is named after its content and never changed, so that none can conflict.
        """
        made_from, listed, files = self._made_from(), {}, {}
        for key, content in facts.items():
            text = f'{{"format": {RECORDS_FORMAT}, "facts": {content.model_dump_json()}}}\n'.encode()
            entry = ListedFacts(sha256=text_hash(text), made_from=made_from[key.group])
            name = f"{folder_name(key)}/facts-{content_hash([entry.sha256, entry.made_from])[:12]}.json"
            listed[name], files[self.lab.evidence(self.id, name)] = entry, text
        if files:
            self._commit(Batch(time=now(), facts=listed), files)

    def revise(self, revision: Revision) -> None:
        """Keep, for the Corrections, the verdicts that another version of retest had given."""
        self._commit(Batch(time=revision.time, revision=revision), {})

    def compress(self) -> tuple[int, int]:
        """Compress the runs, which changes no hash. Returns their bytes before and after."""
        with self.lab.locked():
            self._catch_up()
            return self.store.compress()

    def _commit(self, batch: Batch, files: Mapping[Path, bytes]) -> None:
        with self.lab.locked():
            self._catch_up()
            self.store.commit(batch, files)

    def _catch_up(self) -> None:
        for name in ("why_stale", "runs", "evidence"):
            vars(self).pop(name, None)
        if problems := self.store.catch_up():
            raise DamagedLab("\n".join(problems))

    def _registered_text(self) -> bytes:
        path = self.lab.claims(self.id, FILE)
        return path.read_bytes() if path.exists() else b""

    def _made_from(self) -> dict[RunKey, str]:
        hashes = defaultdict(list)
        for run in self.store.runs.values():
            if run.key not in self.why_stale:
                hashes[run.key.group].append(run.sha256)
        return {group: content_hash(sorted(found)) for group, found in hashes.items()}

    def _derived(self) -> dict[RunKey, bytes]:
        groups = {sha256: group for group, sha256 in self._made_from().items()}
        derived = {}
        for name, listed in self.store.log.facts.items():
            if listed.made_from in groups and name in self.store.facts:
                content = parse_record(self.store.facts[name], self.store.place(name))
                derived[groups[listed.made_from]] = json.dumps(content.get("facts")).encode()
        return derived
