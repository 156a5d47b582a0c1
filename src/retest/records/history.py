"""What a study's registrations and log say about it: each setup's label, and the provenance."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from retest.base.files import content_hash
from retest.records.changes import changed_beyond_prose, changes_since
from retest.records.log import ListedRun
from retest.records.provenance import Amendment, Correction, DataUsed, Label, Provenance, RegistrationStamp
from retest.records.registration import Registration
from retest.records.run import Run, RunKey
from retest.records.specs import parameters_of, setup_hashes
from retest.records.store import Store

_MADE_TWICE = "Made in more than one clone with different results. The merge kept one version."


class RegistrationHistory:
    """A study's registrations, beside its valid runs."""

    def __init__(self, registrations: Sequence[Registration], runs: Sequence[Run]) -> None:
        self._registrations, self._runs = registrations, runs
        hashes = [setup_hashes(entry) for entry in registrations]
        self._hashes, self._forms = hashes[-1], list(map(_forms, registrations, hashes))

    def labels(self) -> dict[str, Label]:
        """`post-hoc` if an imported return may have been known when its setup took its form."""
        labels: dict[str, Label] = {
            name: "preregistered" if all(each.get(name) == form for each in self._forms) else "amended"
            for name, form in self._forms[-1].items()
        }
        for run in self._runs:
            if run.source != "run" and (
                run.dates is None or run.dates[1].astype("datetime64[D]") <= self._took_form(run)
            ):
                labels[run.key.setup] = "post-hoc"
        return labels

    def _took_form(self, run: Run) -> np.datetime64:
        """Amending prose does not move that day."""
        at, setup = min(run.registration, len(self._forms)) - 1, run.key.setup
        while at and self._forms[at - 1].get(setup) == self._forms[at].get(setup):
            at -= 1
        return np.datetime64(self._registrations[at].time[:10], "D")

    def provenance(self, store: Store, missing: Iterable[RunKey], stale: Iterable[RunKey]) -> Provenance:
        """All that the summary says about the records."""
        current, listed = self._registrations[-1], store.everything()
        twins = dict(sorted(store.dropped(), key=lambda pair: pair[0]))
        corrections = list(store.log.corrections)
        if twins:
            time = max(run.time for run in twins.values())
            corrections.append(Correction(time=time, reason=_MADE_TWICE, files=tuple(twins)))
        committed = _committed_first(listed.values())
        return Provenance(
            registrations=tuple(map(RegistrationStamp.model_validate, self._registrations)),
            setup_sha256=self._hashes,
            committed_before_evidence={name: committed.get(name) for name in current.protocol.plan.setups},
            amendments=tuple(self._amendment(*pair) for pair in pairwise(self._registrations)),
            corrections=tuple(sorted(corrections, key=lambda correction: correction.time)),
            revisions=store.log.revisions(),
            data={name: self._data(name) for name in current.data},
            versions=self._versions(),
            devices=tuple(sorted({run.record.device for run in self._runs if run.record.device})),
            missing=tuple(map(str, missing)),
            stale=tuple(map(str, sorted(stale, key=lambda key: key.order))),
            evidence_sha256=content_hash({name: run.sha256 for name, run in listed.items()}),
        )

    def _amendment(self, before: Registration, after: Registration) -> Amendment:
        old, new, plan = self._forms[before.number - 1], self._forms[after.number - 1], after.protocol.plan
        touched = [name for name in plan.columns if old.get(name) != new[name]]
        existed = set(after.evidence_existed)
        return Amendment(
            number=after.number,
            time=after.time,
            reason=after.reason,
            changes=tuple(changes_since(before, after.protocol, after.data)),
            evidence_existed={name: not existed.isdisjoint(plan.readings_of(name)) for name in touched},
            beyond_prose=changed_beyond_prose(before.protocol, after.protocol),
        )

    def _data(self, name: str) -> DataUsed:
        current = self._registrations[-1]
        registered = {entry.data[name].sha256 for entry in self._registrations if name in entry.data}
        used = {run.record.data_sha256[name] for run in self._runs if name in run.record.data_sha256}
        source = current.protocol.plan.data[name].source
        return DataUsed(
            **current.data[name].to_json(), source=source, other_copies=tuple(sorted(used - registered))
        )

    def _versions(self) -> dict[str, tuple[str, ...]]:
        versions = defaultdict(set)
        for run in self._runs:
            for library, version in run.record.versions.items():
                versions[library].add(version)
            for module, hashes in run.record.code_sha256.items():
                # A program's data files would fill the page.
                if "/" not in module or module.endswith("/"):
                    versions[f"{module} (source hash)"].update(sha256[:12] for sha256 in hashes)
        return {library: tuple(sorted(found)) for library, found in sorted(versions.items())}


def _forms(registration: Registration, hashes: dict[str, str]) -> dict[str, set[str]]:
    """By setup, what an amendment of it changes. Its readings count, since its verdicts rest on them."""
    forms: dict[str, set[str]] = {name: set() for name in hashes}
    for name, setup in registration.protocol.plan.setups.items():
        parameters = [parameters_of(setup.in_part(part).strategies) for part in sorted(setup.parts) or [""]]
        for owner in {name, setup.reading.setup if setup.reading else name}:
            forms[owner].add(content_hash([hashes[name], parameters]))
    return forms


def _committed_first(runs: Iterable[ListedRun]) -> dict[str, bool]:
    """By setup, where git can tell. A run made outside git is later than a commit seen before it."""
    seen: dict[str, str] = {}
    answers = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.time):
        if run.committed:
            seen.setdefault(run.registration, run.time)
        follows = seen.get(run.registration, run.time) < run.time
        answers[run.setup].append(True if run.committed is None and follows else run.committed)
    return {setup: all(found) for setup, found in answers.items() if set(found) != {None}}
