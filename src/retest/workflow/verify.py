"""`retest verify`: recompute everything, and name each file that differs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

from retest import report
from retest.analysis.results.summary import Summary
from retest.base.files import Json, text_hash
from retest.base.lab import Lab
from retest.base.words import counted, listed
from retest.errors import BadInput, RetestError
from retest.records import registration
from retest.records.run import RunKey
from retest.records.staleness import Staleness
from retest.records.store import file_name
from retest.records.study import Study
from retest.spec.schema import suggestion
from retest.workflow import rendering, summary_file
from retest.workflow.summary_file import FigureHashes, Outline, StoredSummary, analyser

_MOST_LISTED = 5


@dataclass
class Verification:
    """Of one study, or of the index. `note` holds only if there are no `problems`."""

    subject: str
    note: str = "verified"
    problems: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What a reader should know although nothing is wrong, such as what could not be checked."""
    complete: bool = True
    """False if another version made files that this one would make otherwise."""

    def __str__(self) -> str:
        head = f"{self.subject}: {'FAILED' if self.problems else self.note}"
        return "\n  ".join([head, *self.problems, *self.remarks])


class Problems(list[str]):
    """Every problem found; none if the lab is verified. It prints all that the command would."""

    def __init__(self, verifications: Sequence[Verification]) -> None:
        super().__init__(problem for each in verifications for problem in each.problems)
        self.verifications = verifications

    def __repr__(self) -> str:
        return "\n".join(map(str, self.verifications))


def verify(lab: Lab, study: str | None = None) -> Problems:
    """One study, or every study and the index over them. Nothing is written."""
    lab = replace(lab, read_only=True)
    # A report or evidence whose claims are gone must not pass unseen.
    folders = [folder for part in ("evidence", "reports") for folder in lab.inside(part).glob("*/")]
    names = sorted({*lab.studies(), *(folder.name for folder in folders if not folder.name.startswith("."))})
    if study is not None and study not in names:
        raise BadInput(f"There is no study {study!r}. {suggestion(study, names)}")
    if lab.is_changing():
        problem = "A command is changing it, or was cut short. `retest status` completes the change."
        return Problems([Verification("The lab", problems=[problem])])
    done = [_study(lab, name, required=bool(study)) for name in ([study] if study else names)]
    if study is None and not any(each.problems for each in done):
        done += _index(lab)
    return Problems(done)


def _study(lab: Lab, name: str, required: bool) -> Verification:
    try:
        pages = [lab.reports(name, page) for page in ("report.md", "report.html")]
        started = any(map(Path.exists, [lab.evidence(name), summary_file.path_of(lab, name), *pages]))
        if not (required or started or lab.claims(name, registration.FILE).exists()):
            return Verification(name, "not registered yet, so there is nothing to verify")
        study = Study.open(lab, name)
        return _evidence_and_report(study) if started else _registration(study)
    except RetestError as error:
        return Verification(name, problems=str(error).splitlines())


def _registration(study: Study) -> Verification:
    done = _pages(study.lab, study.id, report.render_preregistration(study.lab, study.history))
    if done.problems and study.registration.analyser != analyser():
        remark = "Not checked: preregistration.md, which it says another version of retest wrote."
        done = Verification(study.id, remarks=[remark, _update(study.id)], complete=False)
    return replace(done, note=f"its registration is {done.note}; it has no evidence yet")


def _evidence_and_report(study: Study) -> Verification:
    runs, stored = counted(len(study.runs), "run"), summary_file.read(study.lab, study.id)
    done = _report(study, stored)
    # The first release knew no other reason, so these runs were sound by the rules that it had.
    excused = {
        key: why
        for key, why in study.why_stale.items()
        if why is not Staleness.AMENDED and stored and stored.stamp.format == 1
    }
    stale = {key: why for key, why in study.why_stale.items() if key not in excused}
    missing = {f"is planned but missing. Make it with `retest run {study.id}`.": study.missing}
    problems = [*_named(study, missing | _by_remedy(study, stale)), *done.problems]
    remarks = [*_named(study, _by_remedy(study, excused)), *done.remarks]
    return Verification(study.id, f"{done.note}, with {runs}", problems, remarks, done.complete)


def _by_remedy(study: Study, stale: Mapping[RunKey, Staleness]) -> dict[str, list[RunKey]]:
    faults = defaultdict(list)
    for key, why in stale.items():
        faults[f"{why}. Use `{study.renewal(key)}`."].append(key)
    return faults


def _named(study: Study, faults: Mapping[str, Sequence[RunKey]]) -> Iterator[str]:
    for fault, keys in faults.items():
        for file in sorted(map(file_name, keys))[:_MOST_LISTED]:
            yield f"{study.store.place(file)} {fault}"
        if len(keys) > _MOST_LISTED:
            yield f"The same goes for {counted(len(keys) - _MOST_LISTED, 'more run')}."


def _report(study: Study, stored: StoredSummary | None) -> Verification:
    if stored is None:
        return _failed(
            study.id, f"{study.lab.name_of(summary_file.path_of(study.lab, study.id))} is missing."
        )
    stored.require_its_records(study)
    if not stored.is_current(study):
        stale = f"{stored.name} and reports/{study.id}/report.md are stale: the records have changed."
        return _failed(study.id, stale)
    if stored.is_ours:
        return _recomputed(study, stored, rendering.fresh_analysis(study.evidence))
    try:
        fresh = rendering.fresh_analysis(study.evidence)
        done = _recomputed(study, stored, fresh)
    except BadInput as error:
        return _across_versions(study, stored, [f"It will first ask for a change: {error}"])
    if done.problems:
        return _across_versions(study, stored, _verdicts_that_change(stored, Outline.model_validate(fresh)))
    same = f"retest {stored.stamp.analyser} made the report, and this version makes the same."
    return replace(done, remarks=[*done.remarks, same, _update(study.id)])


def _recomputed(study: Study, stored: StoredSummary, fresh: Json) -> Verification:
    """Against the report that this version makes."""
    lab = study.lab
    if differences := list(islice(summary_file.disagreements(stored.analysis, fresh), _MOST_LISTED)):
        return Verification(study.id, problems=[f"{stored.name}: {each}." for each in differences])
    # Pages are rendered from the stored summary, in which no number can round the other way.
    summary = Summary.model_validate(stored.analysis)
    figures, images, wrong = report.plan_figures(study.evidence, summary), {}, []
    for figure in figures:
        path = lab.reports(study.id, "figures", figure.name)
        images[figure.name] = image = path.read_bytes() if path.is_file() else b""
        if FigureHashes.of(figure, image) != stored.stamp.figures.get(figure.name):
            wrong.append(_wrong_figure(lab, path, stored))
    if wrong:
        return _failed(study.id, *wrong)
    pages = report.render_report(lab, study.evidence, summary, figures, images)
    done = _pages(lab, study.id, pages)
    outdated = rendering.outdated_tables(lab, study.id, pages.files)
    faults = (f"{lab.name_of(path)} is not a table that the evidence gives." for path in outdated)
    done.problems += _failed(study.id, *faults).problems
    return done


def _across_versions(study: Study, stored: StoredSummary, outlook: Sequence[str]) -> Verification:
    """The hashes that another version left are all that can vouch for its wording."""
    if edited := list(_edited_since_made(study, stored)):
        return _failed(study.id, *edited)
    hashed = "its pages and figures match" if stored.stamp.pages else "its figures match"
    unchecked = (
        f"Not checked: the report's numbers and wording. It says that retest {stored.stamp.analyser} "
        f"made it, and this is {analyser()}. All that is known is that {hashed} the hashes in its summary."
    )
    return Verification(
        study.id, "its records are verified", remarks=[unchecked, _update(study.id), *outlook], complete=False
    )


def _edited_since_made(study: Study, stored: StoredSummary) -> Iterator[str]:
    lab, stamp = study.lab, stored.stamp
    only_format_1 = stamp.format == study.registration.format == 1 and study.store.log.is_format_1
    if not (stored.seal_holds or only_format_1):
        yield f"{stored.name} was edited after retest wrote it."
        return
    for name, sha256 in stamp.pages.items():
        if not (path := lab.inside(name)).is_file() or text_hash(path.read_bytes()) != sha256:
            yield f"{name} is {'edited' if path.is_file() else 'missing'}."
    for name, drawn in stamp.figures.items():
        path = lab.reports(study.id, "figures", name)
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != drawn.sha256:
            yield _wrong_figure(lab, path, stored)


def _verdicts_that_change(stored: StoredSummary, fresh: Outline) -> list[str]:
    """Anyone can name another version, so a reader is told what this one finds."""
    changes = stored.outline.changes_to(fresh)
    overall = [change for change in changes if change.setup is None]
    lines = [f"{each.claim}: the summary says {each.old}, and this version {each.new}." for each in overall]
    if setups := sorted({change.setup for change in changes if change.setup}):
        differing = counted(len(changes) - len(overall), "verdict")
        lines.append(f"In single setups ({listed(setups)}), this version changes {differing}.")
    return lines or ["This version gives every verdict that the summary gives."]


def _index(lab: Lab) -> list[Verification]:
    summaries = [stored for name in lab.studies() if (stored := summary_file.read(lab, name))]
    if not summaries:
        return []
    done = _pages(lab, summaries[0].study, rendering.index(lab, summaries))
    if done.problems and not any(stored.is_ours for stored in summaries):
        note = "not checked, since another version of retest wrote it"
        return [Verification("The index", note, complete=False)]
    return [replace(done, subject="The index")]


def _pages(lab: Lab, study: str, pages: report.Pages) -> Verification:
    differing = [path for path, content in pages.files.items() if not rendering.holds(path, content)]
    done = _failed(
        study, *(f"{lab.name_of(p)} is {'edited or stale' if p.is_file() else 'missing'}." for p in differing)
    )
    if pages.own:
        done.note = "verified but for the wording of its own templates"
        own = listed(map(lab.name_of, pages.own))
        done.remarks.append(f"The lab's own templates, which can say anything, made {own}.")
    return done


def _failed(study: str, *faults: str) -> Verification:
    return Verification(study, problems=[f"{fault} Run `retest analyze {study}`." for fault in faults])


def _wrong_figure(lab: Lab, path: Path, stored: StoredSummary) -> str:
    return f"{lab.name_of(path)} is not the figure that {stored.name} records."


def _update(study: str) -> str:
    return f"`retest analyze {study}` will bring the report up to date."
