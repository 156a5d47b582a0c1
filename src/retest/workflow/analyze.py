"""`retest analyze`: from the evidence to the report."""

from contextlib import suppress

from retest import report
from retest.analysis.results.summary import Summary
from retest.base.files import Json, now
from retest.base.lab import Lab
from retest.errors import DamagedLab
from retest.records.provenance import Revision
from retest.records.study import Study
from retest.workflow import rendering, summary_file
from retest.workflow.summary_file import FigureHashes, Outline, StoredSummary, analyser


def analyze(study: Study) -> Summary:
    """Returns the summary. What still holds is left as it is, so that no file changes with the machine."""
    lab, stored = study.lab, _readable_summary(study.lab, study.id)
    if stored:
        stored.require_its_records(study)
    summary = rendering.fresh_analysis(study.evidence)
    if stored and (revision := _revision(study, stored, Outline.model_validate(summary))):
        summary = _revised(study, summary, revision)
    if stored and not any(summary_file.disagreements(stored.analysis, summary)):
        summary = stored.analysis
    typed = Summary.model_validate(summary)
    figures = report.plan_figures(study.evidence, typed)
    images = {figure.name: _image(study, figure, stored) for figure in figures}
    pages = report.render_report(lab, study.evidence, typed, figures, images).files
    drawn = {figure.name: FigureHashes.of(figure, images[figure.name]) for figure in figures}
    content = summary_file.stamped(study, summary, drawn, pages)
    files = {
        **pages,
        summary_file.path_of(lab, study.id): summary_file.encoded(content),
        **{lab.reports(study.id, "figures", name): image for name, image in images.items()},
    }
    undrawn = stored.stamp.figures.keys() - images if stored else set()
    outdated = [path for path in lab.reports(study.id, "figures").glob("*") if path.name in undrawn]
    outdated += rendering.outdated_tables(lab, study.id, pages)
    with lab.locked():
        others = [_readable_summary(lab, other) for other in lab.studies() if other != study.id]
        files |= rendering.index(lab, filter(None, others), typed).files
        changed = {path: content for path, content in files.items() if not rendering.holds(path, content)}
        lab.commit({**changed, **dict.fromkeys(outdated)})
    return Summary.model_validate(content)


def _readable_summary(lab: Lab, study: str) -> StoredSummary | None:
    """One that a merge left in conflict is simply written anew."""
    with suppress(DamagedLab):
        return summary_file.read(lab, study)
    return None


def _revision(study: Study, stored: StoredSummary, fresh: Outline) -> Revision | None:
    if stored.is_ours or not (changes := stored.outline.changes_to(fresh)):
        return None
    return Revision(
        time=now(),
        old_analyser=stored.stamp.analyser,
        new_analyser=analyser(),
        evidence_changed=stored.outline.provenance != fresh.provenance
        or stored.stamp.made_from.registration != study.registration.sha256,
        changes=changes,
    )


def _revised(study: Study, summary: Json, revision: Revision) -> Json:
    """A revision changes nothing else, but storing it takes in any runs that were added meanwhile."""
    study.revise(revision)
    provenance = study.evidence.provenance
    if provenance.evidence_sha256 != summary["provenance"]["evidence_sha256"]:
        return rendering.fresh_analysis(study.evidence)
    return summary | {"provenance": summary["provenance"] | {"revisions": provenance["revisions"]}}


def _image(study: Study, figure: report.Figure, stored: StoredSummary | None) -> bytes:
    path = study.lab.reports(study.id, "figures", figure.name)
    # Another version may draw the same inputs otherwise.
    if stored and stored.is_ours and path.is_file():
        image = path.read_bytes()
        if FigureHashes.of(figure, image) == stored.stamp.figures.get(figure.name):
            return image
    return figure.draw()
