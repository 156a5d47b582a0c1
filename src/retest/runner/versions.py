"""The library versions that a run records."""

import platform
from functools import cache
from importlib.metadata import version

_ALWAYS = ("retest", "numpy", "pandas", "scipy", "stockstats")
_TRAINING = ("torch", "stable-baselines3", "gymnasium")


@cache
def library_versions(training: bool) -> dict[str, str]:
    names = _ALWAYS + _TRAINING if training else _ALWAYS
    return {"python": platform.python_version(), **{name: version(name) for name in names}}
