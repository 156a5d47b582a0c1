"""The generated files of a lab, as `analyze` writes them and `verify` expects them."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import ValidationError

from retest import report
from retest.analysis import summarize
from retest.analysis.results.summary import Summary
from retest.base.files import Json, text_hash, well_formed
from retest.base.lab import Lab
from retest.records.evidence import Evidence
from retest.workflow.summary_file import StoredSummary


def fresh_analysis(evidence: Evidence) -> Json:
    """As summary.json would hold it."""
    # Digits past the twelfth are the machine's, and would only lengthen the file.
    text = summarize(evidence).model_dump_json()
    return dict(json.loads(text, parse_float=lambda number: float(f"{float(number):.12g}")))


def outdated_tables(lab: Lab, study: str, pages: Mapping[Path, bytes]) -> list[Path]:
    """Which tables there are depends on the evidence, so an earlier analysis may have left others."""
    found = sorted(lab.reports(study, "tables").glob("*"))
    return [path for path in found if report.TABLE_NAMES.fullmatch(path.name) and path not in pages]


def index(lab: Lab, stored: Iterable[StoredSummary], *fresh: Summary) -> report.Pages:
    """The index over these studies."""
    with well_formed("A study's summary.json, which `retest verify` will name,"):
        return report.render_index(lab, [*map(_readable, stored), *fresh])


def _readable(stored: StoredSummary) -> Summary | str:
    """The summary; or only its study's id, if this version cannot read it."""
    try:
        return Summary.model_validate(stored.analysis)
    except ValidationError:
        return stored.study


def holds(path: Path, content: bytes) -> bool:
    """Whether the file has this content, in text with either kind of line end."""
    if not path.is_file():
        return False
    stored = path.read_bytes()
    return stored == content or (
        path.suffix not in (".png", ".pdf") and text_hash(stored) == text_hash(content)
    )
