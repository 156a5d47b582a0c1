"""The statistics alone, on any curves or per-run metrics. Needs no lab."""

from retest.compare.curves import Comparison, compare
from retest.compare.metrics import compare_metrics

__all__ = ["Comparison", "compare", "compare_metrics"]
