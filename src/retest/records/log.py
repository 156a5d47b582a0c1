"""evidence/<id>/_log/: what was added to a study, as one file for each addition.

A batch is named after its hash, is never changed, and names the batches that were the latest at its time.
So git merges two people's logs without a conflict, and a batch cannot be taken out from under a later one.
Format 1 kept a single index.json, which is read as the first batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from pydantic import BaseModel, ConfigDict, Field

from retest.base.files import (
    RECORDS_FORMAT,
    content_hash,
    parse_record,
    seal_holds,
    text_hash,
    to_json,
    well_formed,
)
from retest.base.lab import Lab
from retest.errors import DamagedLab
from retest.records.provenance import Correction, Revision
from retest.records.run import RunKey, Source

FOLDER = "_log"
INDEX = "index.json"


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class ListedRun(_Stored):
    """A run's file. `committed` is whether git's last commit held the registration; None outside git."""

    setup: str
    strategy: str
    seed: int | None = None
    variant: str = ""
    part: str = ""
    source: Source
    sha256: str
    registration: str
    time: str
    committed: bool | None = None

    @property
    def key(self) -> RunKey:
        return RunKey(self.setup, self.strategy, self.seed, self.variant, self.part)


class ListedFacts(_Stored):
    """A file of facts, and the hash of the runs that they were derived from."""

    sha256: str
    made_from: str


class SetAside(_Stored):
    """A run that was moved: its old file name, its hash, and the batches that listed that name."""

    file: str
    sha256: str
    batches: tuple[str, ...]


class Batch(_Stored):
    """One addition. Every key is a file name under evidence/<id>/."""

    time: str
    follows: dict[str, str] = Field(default_factory=dict)
    reason: str = ""
    set_aside: dict[str, SetAside] = Field(default_factory=dict)
    runs: dict[str, ListedRun] = Field(default_factory=dict)
    facts: dict[str, ListedFacts] = Field(default_factory=dict)
    revision: Revision | None = None

    def as_file(self) -> tuple[str, bytes]:
        """Its name and content."""
        text = to_json({"format": RECORDS_FORMAT, **self.model_dump(mode="json", exclude_defaults=True)})
        return _name(self.time, text), text


class _IndexCorrection(_Stored):
    time: str
    reason: str
    runs: dict[str, ListedRun]


class _Index(_Stored):
    runs: dict[str, ListedRun]
    corrections: tuple[_IndexCorrection, ...]


def _name(time: str, text: bytes) -> str:
    return f"{FOLDER}/{time.replace(':', '').replace('-', '')}-{text_hash(text)[:16]}.json"


@dataclass
class Log:
    """What the batches add up to, whichever order two people's work is read in."""

    lab: Lab
    study: str
    batches: dict[str, Batch] = field(default_factory=dict)
    hashes: dict[str, str] = field(default_factory=dict)
    heads: dict[str, str] = field(default_factory=dict)
    """The batches that no other follows, with their hashes."""
    runs: dict[str, dict[str, ListedRun]] = field(default_factory=dict)
    """By file, then by batch. Several batches list a file if the run was made in several clones."""
    set_aside: dict[str, dict[str, ListedRun]] = field(default_factory=dict)
    """By file, then by hash. Two clones may each have moved their own version of a run to one name."""
    dropped: list[tuple[str, ListedRun]] = field(default_factory=list)
    """Of runs that were set aside, the versions that a merge had not kept."""
    corrections: list[Correction] = field(default_factory=list)
    facts: dict[str, ListedFacts] = field(default_factory=dict)
    index_hash: str = content_hash([{}, []])
    """What format 1 wrote into a summary, to say which evidence it was made from."""

    @property
    def is_format_1(self) -> bool:
        """Whether nothing has been added since format 1."""
        return self.hashes.keys() <= {INDEX}

    def catch_up(self) -> set[str]:
        """Read the batches that are new since the last call. Returns the run files that they concern."""
        touched = set(self._read_index()) if INDEX not in self.hashes else set()
        found = [f"{FOLDER}/{path.name}" for path in self.lab.evidence(self.study, FOLDER).glob("[!.]*.json")]
        new = dict(self._read(sorted(name for name in found if name not in self.hashes)))
        for name, batch in new.items():
            for earlier, sha256 in batch.follows.items():
                if self.hashes.get(earlier) != sha256:
                    fault = "was rewritten" if earlier in self.hashes else "is missing"
                    raise DamagedLab(f"{self._place(earlier)} {fault}, and {name} follows it. Restore it.")
        for name in TopologicalSorter({name: batch.follows for name, batch in new.items()}).static_order():
            if name in new:
                with well_formed(self._place(name)):
                    touched.update(self._apply(name, new[name]))
        return touched

    def revisions(self) -> tuple[Revision, ...]:
        """Oldest first. Two people who each upgraded their clone recorded the same change."""
        found: dict[str, Revision] = {}
        for batch in sorted(self.batches.values(), key=lambda batch: batch.time):
            if batch.revision:
                found.setdefault(batch.revision.model_dump_json(exclude={"time"}), batch.revision)
        return tuple(found.values())

    def _place(self, name: str) -> str:
        return f"evidence/{self.study}/{name}"

    def _read(self, names: list[str]) -> Iterator[tuple[str, Batch]]:
        for name in names:
            path = self.lab.evidence(self.study, name)
            if not path.is_file():
                continue
            text = path.read_bytes()
            with well_formed(self._place(name)):
                batch = Batch.model_validate(parse_record(text, self._place(name)))
            if name != _name(batch.time, text):
                raise DamagedLab(f"{self._place(name)} was edited after retest wrote it. Restore it.")
            self.hashes[name] = text_hash(text)
            yield name, batch

    def _read_index(self) -> Iterator[str]:
        path = self.lab.evidence(self.study, INDEX)
        if not path.is_file():
            return
        content = parse_record(path.read_bytes(), self._place(INDEX))
        with well_formed(self._place(INDEX)):
            if not seal_holds(content):
                raise DamagedLab(f"{self._place(INDEX)} was edited after retest wrote it. Restore it.")
            index = _Index.model_validate(content)
        self.hashes[INDEX] = content["sha256"]
        self.index_hash = content_hash([content["runs"], content["corrections"]])
        for fix in index.corrections:
            self.set_aside |= {file: {run.sha256: run} for file, run in fix.runs.items()}
            self.corrections.append(Correction(time=fix.time, reason=fix.reason, files=tuple(fix.runs)))
        yield from self._apply(INDEX, Batch(time="", runs=index.runs))

    def _apply(self, name: str, batch: Batch) -> list[str]:
        self.batches[name] = batch
        self.heads = {head: sha256 for head, sha256 in self.heads.items() if head not in batch.follows}
        self.heads[name] = self.hashes[name]
        for new_name, moved in batch.set_aside.items():
            versions = [self.batches[source].runs[moved.file] for source in moved.batches]
            by_hash = {run.sha256: run for run in reversed(versions)}
            self.set_aside.setdefault(new_name, {})[moved.sha256] = by_hash[moved.sha256]
            self.dropped += [(moved.file, run) for run in versions if run.sha256 != moved.sha256]
            live = self.runs.pop(moved.file, {})
            if left := {source: run for source, run in live.items() if source not in moved.batches}:
                self.runs[moved.file] = left
        if batch.set_aside:
            files = tuple(batch.set_aside)
            self.corrections.append(Correction(time=batch.time, reason=batch.reason, files=files))
        for file, run in batch.runs.items():
            self.runs.setdefault(file, {})[name] = run
        for file, facts in batch.facts.items():
            self.facts.pop(file, None)  # The latest comes last.
            self.facts[file] = facts
        return [*(moved.file for moved in batch.set_aside.values()), *batch.runs]
