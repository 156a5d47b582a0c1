"""`reaches`: a strategy does at least as well as printed, and with `versus`, better than that rival."""

from retest.analysis.verdicts.best_seed import by_best_seed
from retest.analysis.verdicts.edge import Edge
from retest.analysis.verdicts.facts import Facts, Pair
from retest.analysis.verdicts.figure import Reach
from retest.analysis.verdicts.kinds.kind import ClaimKind, FigureOf
from retest.analysis.verdicts.results import DOES_NOT_HOLD, HOLDS, PARTLY, Verdict
from retest.base.words import opened


class Reaches(ClaimKind):
    needs = ("strategy", "printed")
    allows = ("versus", "best_of", "mean_of", "tolerance")

    def claimed_gap(self, pair: Pair, printed: FigureOf, stand_in: FigureOf) -> float | None:
        rival = stand_in(pair[1]) if printed(pair[1]) is None else printed(pair[1])
        return super().claimed_gap(pair, {pair[0]: self.claimed, pair[1]: rival}.get, stand_in)

    def calibrated(self, facts: Facts) -> Verdict:
        edge = Edge(self.claim, facts, self.pairs[0]) if self.pairs else None
        # Other data bring new market luck, so there only the claim of an edge is left.
        if edge and facts.other_data:
            return Verdict(verdict=edge.outcome, findings=tuple(edge.findings()))
        figure = Reach.of(self.claim, facts)
        outcome, findings = figure.outcome, [figure.finding()]
        if edge and outcome == DOES_NOT_HOLD and edge.ahead and edge.lead.mean > edge.tolerance:
            # The authors are owed the part of the claim that does come back.
            short = opened("{} still led {} in this period.".format(*facts.titles(edge.pair)))
            findings.append(edge.on_this_window().quiet().model_copy(update={"short": short, "question": ""}))
        if edge and edge.claimed > figure.printed.precision and edge.trailed:
            first = findings[0] if outcome == DOES_NOT_HOLD else findings[0].quiet()
            return Verdict(verdict=DOES_NOT_HOLD, findings=(first, *edge.findings()))
        if edge is None or outcome == DOES_NOT_HOLD:
            return Verdict(verdict=outcome, findings=tuple(findings))
        if outcome == HOLDS:
            return Verdict(verdict=HOLDS if edge.shown else PARTLY, findings=(*findings, *edge.findings()))
        # Until the figure comes back, nothing about the edge would change the verdict.
        return Verdict(verdict=outcome, findings=(*findings, *(each.quiet() for each in edge.findings())))

    def best_seed_pairs(self, benchmark: str | None) -> list[Pair]:
        subject = self.claim.subjects[0]
        return self.pairs or ([(subject, benchmark)] if benchmark and benchmark != subject else [])

    def best_seed(self, facts: Facts) -> Verdict:
        pair = next(iter(self.best_seed_pairs(facts.benchmark)), None)
        return by_best_seed(
            self.claim, facts, pair, None if facts.other_data else Reach.of(self.claim, facts)
        )
