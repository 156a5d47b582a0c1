"""Trained policies, kept in the lab's cache under the hash of what determines them."""

import io
import json
import shutil
import zipfile
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from retest.base.files import FORMAT, is_sound_archive, parse_record, to_json, write_atomically
from retest.base.lab import Lab
from retest.errors import DamagedLab
from retest.records.run import Checks, RunRecord
from retest.records.training import Search
from retest.strategies.learners.policy import Trained


@dataclass(frozen=True)
class CachedSeed:
    """What one seed's long work left, and what a run that uses it says of its origin."""

    trained: Trained
    record: RunRecord
    checks: Checks = field(default_factory=Checks)
    """Of a program, which is checked where it runs."""


@dataclass(frozen=True)
class PolicyCache:
    """The seeds of one strategy, in all setups that train it alike."""

    lab: Lab
    key: str

    def _path(self, *name: str) -> Path:
        return self.lab.inside(self.lab.cache, "policies", self.key[:24], *name)

    def has(self, seed: int) -> bool:
        return self._path(f"seed-{seed}.zip").exists()

    def put(self, cached: CachedSeed) -> None:
        content, trained = io.BytesIO(), cached.trained
        with zipfile.ZipFile(content, "w") as archive:
            record = cached.record.model_dump(mode="json", exclude_defaults=True)
            about = {"record": record, "failure": trained.failure, "checks": cached.checks.to_json()}
            archive.writestr("about.json", json.dumps({"format": FORMAT, **about}))
            archive.writestr("weights.npz", trained.policy)
        write_atomically(self._path(f"seed-{trained.seed}.zip"), content.getvalue())

    def get(self, seed: int) -> CachedSeed:
        path = self._path(f"seed-{seed}.zip")
        with zipfile.ZipFile(path) as archive:
            about = parse_record(archive.read("about.json"), str(path))
            trained = Trained(seed, archive.read("weights.npz"), failure=about["failure"])
        # Format 1 named the hashes so.
        code = {"code_sha256": about["record"].get("trained_code_sha256", {})}
        return CachedSeed(
            trained, RunRecord.model_validate(code | about["record"]), Checks(**about.get("checks", {}))
        )

    def discard_if_damaged(self, seed: int) -> bool:
        path = self._path(f"seed-{seed}.zip")
        if damaged := path.exists() and not is_sound_archive(path):
            self.discard(seed)
        return damaged

    def discard(self, seed: int) -> None:
        self._path(f"seed-{seed}.zip").unlink(missing_ok=True)

    def search(self) -> Search | None:
        """The result of tuning, once it has finished. A damaged one counts as none."""
        path = self._path("tuning.json")
        with suppress(FileNotFoundError, DamagedLab, KeyError, ValidationError):
            return Search.model_validate(parse_record(path.read_bytes(), str(path))["record"])
        return None

    def put_search(self, search: Search) -> None:
        write_atomically(self._path("tuning.json"), to_json({"format": FORMAT, "record": search.to_json()}))

    def discard_search(self) -> None:
        self._path("tuning.json").unlink(missing_ok=True)

    def adopt(self, former: "PolicyCache", code: dict[str, str]) -> None:
        """Take over what is cached under a key that did not cover the user's code, if it ran this code."""
        if self._path().exists() or not former._path().exists():
            return
        seeds = [int(path.stem.removeprefix("seed-")) for path in former._path().glob("seed-*.zip")]
        sound = [former.get(seed) for seed in seeds if not former.discard_if_damaged(seed)]
        ours = {name: (sha256,) for name, sha256 in code.items()}
        # A search without seeds does not say what code it ran.
        if (sound or not code) and all(each.record.code_sha256 == ours for each in sound):
            shutil.move(former._path(), self._path())
