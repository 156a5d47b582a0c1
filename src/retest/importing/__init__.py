"""Evidence made elsewhere: curves and per-run metrics. An import is all or nothing."""

from retest.importing.curves import ImportOptions, import_curves
from retest.importing.metrics import import_metrics
from retest.importing.target import Imported

__all__ = ["ImportOptions", "Imported", "import_curves", "import_metrics"]
