"""summary.json: the analysis, with what it was made from, by which version, and what was made from it."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel, Field

import retest
from retest.base.files import (
    RECORDS_FORMAT,
    Json,
    content_hash,
    parse_record,
    seal_holds,
    sealed,
    text_hash,
    well_formed,
)
from retest.base.lab import Lab
from retest.errors import DamagedLab
from retest.records import registration
from retest.records.provenance import VerdictChange
from retest.records.study import Study
from retest.report import Figure
from retest.report.templating import PACKAGED

_TOLERANCE = 1e-9


@cache
def analyser() -> str:
    """This retest's version, with a hash of its code and templates, so that no change can go unnumbered."""
    found = {Path(retest.__file__).parent: "*.py", PACKAGED: "*.*"}
    hashes = {
        text_hash(path.read_bytes())
        for folder, pattern in found.items()
        for path in folder.rglob(pattern)
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    return f"{version('retest')}+{content_hash(sorted(hashes))[:12]}"


class MadeFrom(BaseModel):
    """Changes whenever the registration or the evidence does, which makes a report stale."""

    registration: str
    evidence: str
    log: list[str] = Field(default_factory=list)
    """The latest batches."""

    @classmethod
    def of(cls, study: Study) -> "MadeFrom":
        """The study's records as they are now."""
        log = study.store.log
        if log.is_format_1:
            return cls(registration=study.registration.sha256, evidence=log.index_hash)
        evidence = content_hash([log.heads, sorted(study.store.facts)])
        return cls(registration=study.registration.sha256, evidence=evidence, log=sorted(log.heads))


class FigureHashes(BaseModel):
    """Of what a figure shows, and of its file. Drawing is slow and differs between machines."""

    inputs: str
    sha256: str

    @classmethod
    def of(cls, figure: Figure, image: bytes) -> "FigureHashes":
        """For a figure that was drawn as this image."""
        return cls(inputs=figure.key, sha256=hashlib.sha256(image).hexdigest())


class Stamp(BaseModel):
    """The keys of summary.json that are not the analysis. Every version of retest reads these."""

    format: int = RECORDS_FORMAT
    analyser: str = "0.1.0"
    """Format 1, which only that version wrote, did not say."""
    made_from: MadeFrom
    figures: dict[str, FigureHashes]
    pages: dict[str, str] = Field(default_factory=dict)
    """Hashes by file name in the lab, for a version that would word them otherwise."""


class _Judged(BaseModel):
    verdict: str


class _JudgedClaim(_Judged):
    id: str
    setups: dict[str, _Judged]


class _EvidenceHash(BaseModel):
    evidence_sha256: str


class Outline(BaseModel):
    """As much of an analysis as every version of retest writes alike."""

    claims: list[_JudgedClaim]
    provenance: _EvidenceHash

    def changes_to(self, later: "Outline") -> tuple[VerdictChange, ...]:
        """The verdicts that both give, and give differently."""
        old = self._verdicts()
        return tuple(
            VerdictChange(claim=claim, setup=setup, old=old[claim, setup], new=new)
            for (claim, setup), new in later._verdicts().items()
            if old.get((claim, setup), new) != new
        )

    def _verdicts(self) -> dict[tuple[str, str | None], str]:
        return {
            (claim.id, setup): judged.verdict
            for claim in self.claims
            for setup, judged in [(None, claim), *claim.setups.items()]
        }


@dataclass(frozen=True)
class StoredSummary:
    """A study's summary.json, of any version."""

    study: str
    name: str
    stamp: Stamp
    outline: Outline
    analysis: Json
    seal_holds: bool

    @property
    def is_ours(self) -> bool:
        """Whether it says that this very version made it."""
        return self.stamp.analyser == analyser()

    def is_current(self, study: Study) -> bool:
        """Whether it was made from these records, and left out no run whose code has been restored since."""
        restored = self.is_ours and self.analysis["provenance"].get("stale") and not study.stale
        return self.stamp.made_from == MadeFrom.of(study) and not restored

    def require_its_records(self, study: Study) -> None:
        """Nothing else names the latest batch or amendment, so only a summary can tell that it is gone."""
        registered = {entry.sha256 for entry in study.history}
        if study.store.runs and self.stamp.made_from.registration not in registered:
            raise DamagedLab(
                f"claims/{self.study}/{registration.FILE} lacks the registration that {self.name} was made "
                "from. Restore it; to undo an amendment, amend again."
            )
        for name in sorted(set(self.stamp.made_from.log) - study.store.log.hashes.keys()):
            raise DamagedLab(
                f"{study.store.place(name)} is missing, and {self.name} was made from it. "
                "Restore it and its runs."
            )


def path_of(lab: Lab, study: str) -> Path:
    """Where a study's summary is."""
    return lab.reports(study, "evidence", "summary.json")


def read(lab: Lab, study: str) -> StoredSummary | None:
    """None if there is no such file."""
    path = path_of(lab, study)
    if not path.is_file():
        return None
    name = lab.name_of(path)
    with well_formed(name, remedy := f"Run `retest analyze {study}`"):
        content = parse_record(path.read_bytes(), name, remedy)
        stamp, outline = Stamp.model_validate(content), Outline.model_validate(content)
        analysis = {
            key: value for key, value in content.items() if key not in (*Stamp.model_fields, "sha256")
        }
        return StoredSummary(study, name, stamp, outline, analysis, seal_holds(content))


def stamped(
    study: Study, analysis: Json, figures: dict[str, FigureHashes], pages: Mapping[Path, bytes]
) -> Json:
    """The file's content, for an analysis that this version has just made."""
    hashes = {study.lab.name_of(path): text_hash(page) for path, page in sorted(pages.items())}
    stamp = Stamp(analyser=analyser(), made_from=MadeFrom.of(study), figures=figures, pages=hashes)
    return sealed({"format": stamp.format, "analyser": stamp.analyser, **analysis, **stamp.model_dump()})


def encoded(content: Json) -> bytes:
    """Strict JSON with a line for each top-level key. Indenting the rest would add half to its size."""
    compact = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode
    lines = ",\n".join(f"{compact(key)}: {compact(value)}" for key, value in content.items())
    return f"{{\n{lines}\n}}\n".encode()


def disagreements(stored: object, fresh: object, place: str = "") -> Iterator[str]:
    """Where two analyses differ by more than arithmetic does between machines."""
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key in {**fresh, **stored}:
            inner = f"{place}.{key}".lstrip(".")
            if key in stored and key in fresh:
                yield from disagreements(stored[key], fresh[key], inner)
            else:
                yield f"{inner} is {'missing' if key in fresh else 'extra'}"
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for number, (old, new) in enumerate(zip(stored, fresh, strict=True)):
            yield from disagreements(old, new, f"{place}[{number}]")
    elif stored != fresh and not (
        isinstance(stored, float)
        and isinstance(fresh, float)
        and math.isclose(stored, fresh, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    ):
        yield f"{place} is {str(stored)[:60]} where the evidence gives {str(fresh)[:60]}"
