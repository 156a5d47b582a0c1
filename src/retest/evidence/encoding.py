"""A run as plain text: JSON with one key a line."""

import json
from typing import Any

import numpy as np

from retest.evidence.run import Run, RunKey
from retest.files import FORMAT, Json, parse_record

_SERIES = ("equity", "traded", "fees")
_PLAIN = ("failure", "metrics", "precision", "checks", "factors", "record", "weights")


def encode(run: Run) -> bytes:
    content: Json = {"format": FORMAT, **run.key._asdict(), "source": run.source}
    content["registration"] = run.registration
    content |= {key: getattr(run, key) for key in _PLAIN if getattr(run, key)}
    if run.dates is not None:
        # Steps take two characters a day, where dates would take thirteen.
        days = run.dates.astype("datetime64[D]")
        content |= {"first_day": str(days[0]), "day_steps": np.diff(days).astype(int).tolist()}
    content |= {key: getattr(run, key).tolist() for key in _SERIES if getattr(run, key) is not None}
    lines = (f'"{key}": {_compact(value)}' for key, value in content.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def decode(text: bytes, name: str) -> Run:
    content = parse_record(text, name)
    parts: Json = {key: content[key] for key in _PLAIN if key in content}
    parts |= {key: np.array(content[key], dtype=float) for key in _SERIES if key in content}
    if "first_day" in content:
        offsets = np.concatenate([[0], np.cumsum(content["day_steps"])]).astype("timedelta64[D]")
        parts["dates"] = np.datetime64(content["first_day"], "D") + offsets
    return Run(key_in(content), content["source"], content["registration"], **parts)


def key_in(content: Json) -> RunKey:
    return RunKey(*(content[field] for field in RunKey._fields))


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), allow_nan=False)
