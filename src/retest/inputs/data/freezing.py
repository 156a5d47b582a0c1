"""What `register` freezes about a plan's data, and what it refuses."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from retest.base.lab import Lab
from retest.base.timeline import Timeline
from retest.base.words import counted
from retest.errors import BadInput
from retest.inputs.data import store
from retest.inputs.data.findings import findings_in, with_reasons
from retest.inputs.data.identity import description, differences
from retest.inputs.data.uses import uses_of
from retest.records.data import DataDescription
from retest.records.registration import Registration
from retest.spec import Protocol
from retest.spec.plan import Plan
from retest.stats.days import check_size

_MOST_LISTED = 30


def describe_data(lab: Lab, plan: Plan, history: Sequence[Registration]) -> dict[str, DataDescription]:
    """Each data set that the plan reads, with its findings.

    A registered one stays as it was frozen while the cache agrees with it. The cache may lack it, unless
    the plan now reads days of it that were never checked.
    """
    names = sorted(plan.data_names())
    versions = {name: [entry.data[name] for entry in history if name in entry.data] for name in names}
    uses = uses_of(plan)
    checked = set(uses_of(history[-1].protocol.plan)) if history else set()
    needed = {name for use in uses if use not in checked for name in (use.data, use.prices)}
    tables = {
        name: store.load(lab, name)
        for name in names
        if name in needed or not versions[name] or store.exists(lab, name)
    }
    _check_resamples(plan, tables)
    found, described = findings_in(tables, uses), {}
    for name in names:
        about = _version(versions[name], tables[name]) if name in tables else versions[name][-1]
        unchecked = any(use.data == name and not tables.keys() >= {name, use.prices} for use in uses)
        kept = versions[name][-1].findings if unchecked and versions[name] else ()
        findings = {finding.sentence: finding for finding in (*kept, *found.get(name, ()))}.values()
        accept = plan.data[name].accept if name in plan.data else {}
        described[name] = about.model_copy(update={"findings": with_reasons(findings, accept)})
    return described


def require_accepted(protocol: Protocol, data: Mapping[str, DataDescription]) -> None:
    """Refuse data with findings that have no reason, and show them as lines to paste into the plan."""
    lines, count = [], 0
    for name, about in data.items():
        unaccepted = {finding.id: finding for finding in about.findings if finding.reason is None}
        count += len(unaccepted)
        if unaccepted:
            lines.append(f"\n[data.{json.dumps(name) if '.' in name else name}.accept]")
        for finding in list(unaccepted.values())[:_MOST_LISTED]:
            lines += [f"# {finding.sentence}", f'{json.dumps(finding.id, ensure_ascii=False)} = "FILL IN"']
        if rest := list(unaccepted.values())[_MOST_LISTED:]:
            lines.append(f"# And {len(rest):,} more. A pattern accepts every finding of its kind:")
            lines += [f'"{kind}-*" = "FILL IN"' for kind in sorted({finding.kind for finding in rest})]
    if count:
        raise BadInput(
            f"The data has {counted(count, 'finding')} that can change a result, inside the days that the "
            "plan uses. Correct the data and add it again, or paste these lines at the end of "
            f"claims/{protocol.id}/preregistration.toml with your reasons, which the report will show.\n"
            + "\n".join(lines)
        )


def _check_resamples(plan: Plan, tables: Mapping[str, pd.DataFrame]) -> None:
    """A test window too long to resample is cheaper to find now than after the runs."""
    timelines = {name: Timeline(np.unique(table["date"])) for name, table in tables.items()}
    for setup in (each.in_part(part) for each in plan.setups.values() for part in each.parts or [""]):
        if setup.prices in timelines and setup.test:
            window = timelines[setup.prices].window(*setup.test)
            check_size(
                window.stop - window.start, plan.resamples, "Set `resamples`, at the top of the plan, to"
            )


def _version(registered: Sequence[DataDescription], frame: pd.DataFrame) -> DataDescription:
    same = (about for about in reversed(registered) if not differences(about, frame))
    return next(same, None) or description(frame, registered[-1] if registered else None)
