"""evidence/<id>/: one file a run, each listed with its hash in the log.

A file may be kept as NAME.xz or NAME.gz. The log's name and hash stay those of the plain text.
"""

import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from io import BufferedIOBase
from pathlib import Path

from retest.base import git
from retest.base.files import now, text_hash, well_formed
from retest.base.lab import Lab, checked_name
from retest.base.limits import MAX_RUN_BYTES, MAX_RUNS
from retest.errors import BadInput, DamagedLab
from retest.records import registration
from retest.records.encoding import decode, encode
from retest.records.log import Batch, ListedRun, Log, SetAside
from retest.records.run import Run, RunKey

Files = dict[Path, bytes | None]
_UNPACKERS: dict[str, Callable[[Path], BufferedIOBase]] = {".xz": lzma.LZMAFile, ".gz": gzip.GzipFile}


def folder_name(key: RunKey) -> str:
    """Where a strategy's files are, under evidence/<id>/."""
    names = {"a setup name": key.setup, "the name of a part": key.part, "a strategy name": key.strategy}
    return "/".join(checked_name(name, what) for what, name in names.items() if name or "part" not in what)


def file_name(key: RunKey, metrics_only: bool = False) -> str:
    """Where a run is, under evidence/<id>/."""
    stem = "run" if key.seed is None else f"seed-{key.seed}"
    parts = [stem, key.variant, "metrics" if metrics_only else "", "json"]
    return f"{folder_name(key)}/{'.'.join(filter(None, parts))}"


def check_reason(replace: str | None) -> None:
    """Refuse a blank reason for replacing runs."""
    if replace is not None and not replace.strip():
        raise BadInput("--replace needs a reason, which the report lists under Corrections.")


class Store:
    """A study's evidence, found intact. Each file is read and hashed once."""

    def __init__(self, lab: Lab, study: str) -> None:
        self.lab, self.study = lab, study
        self.log = Log(lab, study)
        self.runs: dict[str, ListedRun] = {}
        """The current runs, by file name."""
        self.set_aside: dict[str, ListedRun] = {}
        """The runs that were replaced or retired, by the names that their files now have."""
        self.facts: dict[str, bytes] = {}
        """The files of facts that are there."""
        self._contents: dict[str, bytes | Run] = {}
        self._spellings: dict[str, str] = {}
        if problems := [*self.catch_up(), *self._other_damage()]:
            raise DamagedLab("\n".join(problems))

    def place(self, name: str) -> str:
        """How messages name one of the files."""
        return f"evidence/{self.study}/{name}"

    def catch_up(self) -> list[str]:
        """Take in what has been added since, by any process. Returns what is wrong with it."""
        problems = []
        for name in sorted(self.log.catch_up()):
            self.runs.pop(name, None)
            self._contents.pop(name, None)
            if name not in self.log.runs:
                continue
            versions = {run.sha256: run for run in reversed(self.log.runs[name].values())}
            try:
                sha256, self._contents[name] = self._checked(name, versions)
            except DamagedLab as error:
                problems.append(str(error))
                continue
            self.runs[name] = versions[sha256]
            folder = name.rpartition("/")[0]
            self._spellings[folder.lower()] = folder
        for name, versions in self.log.set_aside.items():
            if name not in self.set_aside:
                try:
                    self.set_aside[name] = versions[self._checked(name, versions)[0]]
                except DamagedLab as error:
                    problems.append(str(error))
        return problems

    def _checked(self, name: str, hashes: Collection[str]) -> tuple[str, bytes]:
        if not (texts := {text_hash(text): text for text in map(self._read, self._copies(name))}):
            raise DamagedLab(f"{self.place(name)} is missing. Restore it.")
        if len(texts) > 1:
            raise DamagedLab(f"{self.place(name)} differs from its compressed copy. Delete the edited one.")
        sha256, text = texts.popitem()
        if sha256 in hashes:
            return sha256, text
        if len(hashes) > 1:
            raise DamagedLab(
                f"{self.place(name)} was made in two clones, and is neither version. "
                "Keep one, as with `git checkout --ours FILE`."
            )
        raise DamagedLab(f"{self.place(name)} was edited after it was recorded. Restore it.")

    def _copies(self, name: str) -> list[Path]:
        """A merge can bring together one clone's plain file and another's compressed one."""
        with well_formed(f"The list of {self.place(name)}"):
            paths = [self.lab.evidence(self.study, name + ending) for ending in ("", *_UNPACKERS)]
        return [path for path in paths if path.is_file()]

    def _read(self, path: Path) -> bytes:
        if path.suffix not in _UNPACKERS:
            return path.read_bytes()
        try:
            with _UNPACKERS[path.suffix](path) as file:
                text = file.read(MAX_RUN_BYTES + 1)
        except (lzma.LZMAError, gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DamagedLab(f"{self.lab.name_of(path)} is damaged ({error}). Restore it.") from error
        if len(text) > MAX_RUN_BYTES:
            raise DamagedLab(f"{self.lab.name_of(path)} unpacks past the limit of {MAX_RUN_BYTES:,} bytes.")
        return text

    def compress(self) -> tuple[int, int]:
        """See `Study.compress`. The caller holds the lock, and has caught up."""
        files, before, after = Files(), 0, 0
        for name, listed in self.everything().items():
            copies, packed = self._copies(name), self.lab.evidence(self.study, f"{name}.xz")
            before += sum(path.stat().st_size for path in copies)
            if copies == [packed] or copies[0].stat().st_size > MAX_RUN_BYTES:
                after += copies[0].stat().st_size
                continue
            content = lzma.compress(self._checked(name, [listed.sha256])[1])
            files |= dict.fromkeys(copies) | {packed: content}
            after += len(content)
        self.lab.commit(files)
        return before, after

    def _other_damage(self) -> Iterator[str]:
        log, folder = self.log, self.lab.evidence(self.study)
        files = {
            Path(parent, name.removesuffix(ending)).relative_to(folder).as_posix()
            for parent, _, names in os.walk(folder)
            for name in names
            for ending in ("", *_UNPACKERS)
            if name.endswith(f".json{ending}")
        }
        # Jupyter and macOS leave hidden copies, and no name that retest gives starts with a dot.
        found = {name for name in files if "/." not in f"/{name}"}
        facts = {name: listed for name, listed in log.facts.items() if name in found}
        for name, listed in facts.items():
            try:
                _, self.facts[name] = self._checked(name, [listed.sha256])
            except DamagedLab as error:
                yield str(error)
        for name in sorted(found.difference(log.hashes, log.runs, log.set_aside, facts)):
            yield f"{self.place(name)} is not in the log, so retest did not put it there."

    def mentions(self, name: str, key: str) -> bool:
        """False only if the run's file lacks this key. It saves decoding every run to look for a rare one."""
        content = self._contents[name]
        return isinstance(content, Run) or f'"{key}"'.encode() in content

    def load(self, name: str) -> Run:
        """A current run, as stored."""
        if isinstance(content := self._contents[name], bytes):
            content = self._contents[name] = decode(content, self.place(name))
        return content

    def everything(self) -> dict[str, ListedRun]:
        """The current runs and those set aside."""
        return self.runs | self.set_aside

    def dropped(self) -> list[tuple[str, ListedRun]]:
        """The versions that merges did not keep, of runs that were made in several clones."""
        kept = self.everything()
        return self.log.dropped + [
            (name, run)
            for name, versions in (self.log.runs | self.log.set_aside).items()
            for run in versions.values()
            if run.sha256 != kept[name].sha256
        ]

    def add(
        self, runs: Sequence[Run], registrations: Sequence[str], replace: str | None, retire: set[RunKey]
    ) -> None:
        """See `Study.add`. The caller holds the lab's lock, and has caught up."""
        names = [file_name(run.key, run.source == "metrics") for run in runs]
        self._check_new(names, runs, replace)
        old = self._displaced(set(names), retire) if replace else []
        set_aside, files = self._set_aside(old)
        time, committed = now(), git.is_committed(self.lab.claims(self.study, registration.FILE))
        listed = {}
        for name, run in zip(names, runs, strict=True):
            path = self.lab.evidence(self.study, name)
            if (path.exists() or self._copies(name)) and name not in self.runs:
                raise DamagedLab(f"{self.place(name)} is not in the log. Restore the log, or move the file.")
            files[path] = text = encode(run)
            listed[name] = ListedRun(
                **run.key._asdict(),
                source=run.source,
                sha256=text_hash(text),
                registration=registrations[run.registration - 1],
                time=time,
                committed=committed,
            )
        if files:
            reason = replace if replace and old else ""
            self.commit(Batch(time=time, reason=reason, set_aside=set_aside, runs=listed), files)

    def commit(self, batch: Batch, files: Mapping[Path, bytes | None]) -> None:
        """Write these files, and the batch that lists them. The caller holds the lock, and has caught up."""
        name, text = batch.model_copy(update={"follows": dict(sorted(self.log.heads.items()))}).as_file()
        self.lab.commit({**files, self.lab.evidence(self.study, name): text})
        self.facts |= {file: files[self.lab.evidence(self.study, file)] or b"" for file in batch.facts}
        self.catch_up()

    def _check_new(self, names: list[str], runs: Sequence[Run], replace: str | None) -> None:
        check_reason(replace)
        if len(self.runs) + len({name for name in names if name not in self.runs}) > MAX_RUNS:
            raise BadInput(f"A study holds at most {MAX_RUNS:,} runs. Split it in two.")
        seen: set[str] = set()
        spellings: dict[str, str] = {}
        for name, run in zip(names, runs, strict=True):
            if name in seen:
                raise BadInput(f"{run.key} is given twice. Give each run its own seed.")
            seen.add(name)
            folder = name.rpartition("/")[0]
            known = self._spellings.get(folder.lower()) or spellings.setdefault(folder.lower(), folder)
            if known != folder:
                raise BadInput(f"{folder!r} and {known!r} differ only in case. Use one spelling.")
            if name in self.runs and replace is None:
                raise BadInput(
                    f'{run.key} already exists. To replace it and keep the old one, add --replace "WHY".'
                )

    def _displaced(self, new: set[str], retired: set[RunKey]) -> list[str]:
        """A run takes its delayed twins along, whatever replaces it."""
        leaving = {name: run for name, run in self.runs.items() if name in new or run.key in retired}
        traded = {run.key for run in leaving.values() if run.source != "metrics"}
        return [
            name
            for name, run in self.runs.items()
            if name in leaving
            or (run.variant.startswith("delay-") and run.key._replace(variant="") in traded)
        ]

    def _set_aside(self, names: list[str]) -> tuple[dict[str, SetAside], Files]:
        moved, files = {}, Files()
        for name in names:
            folder, _, file = name.rpartition("/")
            new_name = f"{folder}/replaced-{len(self.log.corrections) + 1}/{file}"
            sha256, text = self._checked(name, [self.runs[name].sha256])
            moved[new_name] = SetAside(file=name, sha256=sha256, batches=tuple(self.log.runs[name]))
            files[self.lab.evidence(self.study, new_name)] = text
            files |= dict.fromkeys(self._copies(name))
        return moved, files
