"""Training in progress, kept on disk so that an interrupted call can go on."""

import os
import pickle
import sys
import time
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

from retest.base.files import FORMAT, content_hash, is_sound_archive

SECONDS_BETWEEN_SAVES = 180.0
_WITHOUT_TORCH = "plain.pickle"


class Checkpoint:
    """The file is a pickle, for the ignored cache only. A damaged one, or another call's, is skipped."""

    def __init__(self, path: Path | None, call: Any) -> None:
        self._path = path
        self._about = {"format": FORMAT, "call": content_hash(call)}
        self._saved_at = time.monotonic()

    def load(self) -> Any:
        """The saved state, or None."""
        if self._path is None or not self._path.exists() or not is_sound_archive(self._path):
            return None
        about, state = _read(self._path)
        return state if about == self._about else None

    def save_if_due(self, state: Any) -> None:
        """A failure leaves the old file. It is streamed, since a replay buffer may fill half the memory."""
        if self._path is None or time.monotonic() - self._saved_at < SECONDS_BETWEEN_SAVES:
            return
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f".{self._path.name}.draft")
        try:
            with draft.open("wb") as file:
                _write((self._about, state), file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except RuntimeError as error:
            # After a failed write torch fails again on closing its archive, which hides a full disk.
            if isinstance(error.__context__, OSError):
                raise error.__context__ from None
            raise
        finally:
            draft.unlink(missing_ok=True)
        self._saved_at = time.monotonic()


def _write(content: Any, file: BinaryIO) -> None:
    """A ranker needs no torch, and a process that has not imported it holds no tensor."""
    if torch := sys.modules.get("torch"):
        torch.save(content, file, pickle_protocol=4)
    else:
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(_WITHOUT_TORCH, pickle.dumps(content))


def _read(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        if _WITHOUT_TORCH in archive.namelist():
            return pickle.loads(archive.read(_WITHOUT_TORCH))
    import torch

    # Windows could not replace the file while it is mapped.
    return torch.load(path, weights_only=False, mmap=os.name == "posix")
