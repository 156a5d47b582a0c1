"""Other people's files: one table reader, with curves, metrics, prices and weights on top of it."""

from retest.readers.curve import Curve
from retest.readers.curves import read_curves, read_days
from retest.readers.dated import read_dated, read_weights
from retest.readers.metrics import MetricsRow, read_metrics
from retest.readers.options import CurveOptions, Spelling

__all__ = [
    "Curve",
    "CurveOptions",
    "MetricsRow",
    "Spelling",
    "read_curves",
    "read_dated",
    "read_days",
    "read_metrics",
    "read_weights",
]
