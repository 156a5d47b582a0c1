"""Every table of a report, by the name that the templates know."""

from dataclasses import dataclass

from retest.analysis.results.summary import Summary
from retest.analysis.verdicts.results import ClaimResult
from retest.report.answer import featured_setup, leading_claims
from retest.report.page import anchor_of
from retest.report.tables import claims, results
from retest.report.tables.setups import SetupTables, tables_of
from retest.report.tabular import ReportTable
from retest.report.text import link
from retest.spec.claims import Claims
from retest.stats.metrics import HEADLINE

APPENDIX = "evidence/tables.md"
# A claim's choices in the report, and in the appendix. tables/choices.csv has them all.
_MOST_CHOICES, _MOST_APPENDED_CHOICES = 3, 10


@dataclass(frozen=True)
class Tables:
    other_claims: ReportTable
    checks: ReportTable
    by_setup: ReportTable
    decisive_choices: ReportTable
    choices: ReportTable
    spreads: ReportTable
    disagreements: ReportTable
    audit: ReportTable
    audit_context: ReportTable
    overview: ReportTable
    by_part: ReportTable
    results: dict[str, ReportTable]
    """By metric."""
    cash_days: ReportTable
    pool: ReportTable
    pools: ReportTable
    contrasts: list[ReportTable]
    periods: list[ReportTable]
    setups: dict[str, SetupTables]


def build_tables(summary: Summary, printed: Claims, shown: int) -> Tables:
    """`shown` is the number of claims that the first page has."""
    leading, featured = leading_claims(summary), featured_setup(summary)
    first = [claim.id for claim in leading[:shown]]
    rest = [claim for claim in summary.claims if claim.id not in first]

    def linked(claim: ClaimResult) -> str:
        page = "" if claim.id in (each.id for each in leading) else APPENDIX
        return link(claim.label, f"{page}#{anchor_of('claim ' + claim.id)}")

    return Tables(
        other_claims=claims.verdicts(summary, [c for c in rest if not c.check], linked, gaps=False),
        checks=claims.verdicts(summary, [c for c in rest if c.check], linked, gaps=False),
        by_setup=claims.by_setup(summary, lambda claim: claim.id),
        decisive_choices=claims.choices(leading, _MOST_CHOICES, decisive=True),
        choices=claims.choices(summary.claims, _MOST_APPENDED_CHOICES),
        spreads=claims.spreads(leading),
        disagreements=claims.disagreements(summary),
        audit=claims.audit(summary),
        audit_context=claims.audit_context(summary),
        overview=results.overview(
            summary.setups[featured], printed, list(dict.fromkeys([*HEADLINE, *(c.metric for c in leading)]))
        ),
        by_part=results.by_part(summary.setups[featured], printed, leading),
        results={m: results.by_setup(summary, printed, m) for m in results.featured_metrics(summary)},
        cash_days=results.cash_days(summary),
        pool=results.pooled(summary, featured),
        pools=results.pooled(summary),
        contrasts=[results.contrast(summary, each) for each in summary.contrasts],
        periods=[results.periods(summary, each) for each in summary.explanations],
        setups={name: tables_of(summary, name) for name in summary.setups},
    )
