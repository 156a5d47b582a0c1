"""Is one strategy better than another? Over seeds on the paper's window, and over days and seeds anywhere."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from retest.analysis.verdicts.facts import ROUNDING, AdjustedTest, Facts, Pair, Runs
from retest.analysis.verdicts.figure import UNLIKELY, tolerance_of
from retest.analysis.verdicts.results import DOES_NOT_HOLD, HOLDS, INCONCLUSIVE, PARTLY, Finding, Outcome
from retest.analysis.verdicts.wording import needs, p_text, size, span
from retest.base.words import counted
from retest.spec.claims import Claim
from retest.stats.power import MOST_SEEDS, Detectable, detectable_effect, student_quantiles

NOT_CARRIED_OVER = "It does not carry over to these data"


@dataclass(frozen=True)
class Edge:
    """The evidence that the first of `pair` is better than the second."""

    claim: Claim
    facts: Facts
    pair: Pair

    @cached_property
    def lead(self) -> Runs:
        return self.facts.lead_over_runs(self.pair)

    @property
    def _by_parts(self) -> bool:
        """The test over days then lacks the variation between runs, so the parts must agree with it."""
        return self.pair in self.facts.leads_by_part

    @property
    def comparison(self) -> AdjustedTest | None:
        return self.facts.comparisons.get(self.pair)

    @property
    def claimed(self) -> float:
        """The paper's edge; 0 if it prints none."""
        return max(0.0, self.facts.claimed_gaps.get(self.pair, 0.0))

    @property
    def tolerance(self) -> float:
        return tolerance_of(self.claim, max(abs(self.facts.sides[name].spread.mean) for name in self.pair))

    @property
    def significant_alone(self) -> bool:
        found = self.comparison
        agrees = self.ahead if self._by_parts else self.lead.mean > ROUNDING
        return found is not None and found.p_alone <= self.facts.alpha and agrees

    @property
    def significant(self) -> bool:
        return (
            self.significant_alone
            and self.comparison is not None
            and self.comparison.p_holm <= self.facts.alpha
        )

    @property
    def keeps_half(self) -> bool:
        return self.lead.mean >= self.claimed / 2 - ROUNDING

    @property
    def shown(self) -> bool:
        return self.significant and self.keeps_half

    @property
    def ahead(self) -> bool:
        """The seeds' interval of the gap is wholly favourable."""
        return self.facts.p_led.get(self.pair, self.lead.p_value()) < UNLIKELY

    @property
    def led(self) -> bool:
        return self.ahead and (self.keeps_half if self.claimed else self.lead.mean > self.tolerance)

    @property
    def trailed(self) -> bool:
        return self.lead.p_value(-1) < UNLIKELY

    @property
    def reversed(self) -> bool:
        found = self.comparison
        agrees = self.trailed if self._by_parts else not self._one_run
        return found is not None and found.p_reverse <= self.facts.alpha and agrees

    @property
    def bound(self) -> float:
        """The largest lead that days and seeds leave room for, one-sided at 95%."""
        return self.facts.metric.direction * self.comparison.test.bound if self.comparison else math.inf

    @property
    def excluded(self) -> bool:
        return (
            bool(self.claimed)
            and self.bound < self.claimed / 2
            and not (self.significant_alone or self._one_run)
        )

    @property
    def _one_run(self) -> bool:
        """Of a random strategy, which says nothing of its other seeds."""
        return bool(self.lead.sources) and self.lead.seeds == 1

    @cached_property
    def outcome(self) -> Outcome:
        other_data = self.facts.other_data
        if (self.reversed or self.excluded) if other_data else self.trailed:
            return DOES_NOT_HOLD
        if self.shown:
            return HOLDS
        partly = self.significant_alone if other_data else self.led or self.significant
        return PARTLY if partly else INCONCLUSIVE

    def detectable(self, gap: float | None = None) -> Detectable | None:
        """What the test can find after Holm's adjustment, and what it would take to find `gap`."""
        if self.comparison is None:
            return None
        facts, noise = self.facts, replace(self.comparison.test.noise, cautious=True)
        rival = facts.sides[self.pair[1]].spread.mean
        return detectable_effect(
            facts.metric, noise, rival, facts.years, facts.alpha, self.comparison.tests, gap
        )

    def findings(self) -> list[Finding]:
        """What happened on this window, and whether it is more than luck. Only the decisive one is short."""
        window, luck = self.on_this_window(), self.beyond_luck()
        if self.facts.other_data or self.significant:
            return [window.quiet(), luck]
        if self.lead.mean <= ROUNDING:
            return [window]
        return [window, luck.model_copy(update={"short": ""}) if self.led else luck.quiet()]

    def on_this_window(self) -> Finding:
        """What the seeds alone say."""
        metric, lead, (ours, rival) = self.facts.metric, self.lead, self.facts.titles(self.pair)
        sign = 1 if lead.mean > 0 else -1
        theirs = f"{rival} ({metric.show(self.facts.sides[self.pair[1]].spread.mean)})"
        stands = f"{size(metric, lead.mean)} {'better' if sign > 0 else 'worse'} than"
        long = f"In {metric.label}, {ours} is {stands} {theirs}"
        if abs(lead.mean) <= ROUNDING:
            long = f"In {metric.label}, {ours} is level with {theirs}"
        elif lead.seeds > 1 and not self.facts.other_data:
            over = f"its {lead.seeds} parts" if self._by_parts else "seeds"
            low, high = lead.interval
            both_ways = f"from {size(metric, low)} worse to {size(metric, high)} better"
            bounds = both_ways if low < 0 < high else span(metric, lead.interval, sign)
            long += f"; the 95% interval over {over} is {bounds}"
        varying = "The assets or periods" if self._by_parts else "Our runs"
        kind, short, advice = "undecided", f"{varying} vary too much to say whether {ours} led {rival}.", ""
        numbers = {"lead": lead.mean, "unpromising": not self._promising}
        if self.trailed:
            kind, short = "trailed", f"{ours} trailed {rival} in this period."
        elif self.led:
            luck = "luck could explain that" if self.comparison else "we cannot test whether that is luck"
            luck = "the evidence that this is more than luck is weak" if self._leaves_out_zero else luck
            kind, short = "led", f"{ours} led {rival} in this period, but {luck}."
        elif self.ahead and self.claimed:
            kind, short = (
                "smaller",
                f"{ours} led {rival} in this period, by less than half of the claimed gap.",
            )
            long += f". That is less than half of the claimed {size(metric, self.claimed)}"
        elif self.ahead or not lead.sources:
            kind, short = "level", f"{ours} was about level with {rival} in this period."
            long += f". That is within the tolerance of {size(metric, self.tolerance)}"
        elif lead.p_value() < UNLIKELY:
            short = f"{ours} led {rival}, but among so many readings that could be luck."
            long += ". That does not stand once the other readings are allowed for"
        elif self._one_run:
            short = f"One run cannot say whether {ours} usually leads {rival}."
            advice = "Five or more seeds would show whether that run is typical."
        elif self._by_parts:
            advice = "Several seeds in each part would show which led."
        elif seeds := self._seeds_to_separate():
            advice = f"If the gap stays as it is, about {counted(seeds, 'seed')} in all would show which led."
            numbers["seeds_needed"] = seeds
        elif lead.mean > 0 and self.claimed and not self.keeps_half:
            claimed = size(metric, self.claimed)
            short = f"The lead over {rival} is under half of the claimed {claimed}, and could be chance."
            advice = "If the gap stays as it is, more seeds would not change the verdict."
        asks = bool(lead.sources) and kind != "led" and not self.facts.other_data and not self.shown
        question = f"How many runs of {ours} were made, and how many of them led {rival}?" * asks
        return Finding(
            kind=kind, long=f"{long}.", short=short, advice=advice, question=question, numbers=numbers
        )

    def _seeds_to_separate(self) -> int | None:
        """The seeds with which the gap's interval would leave out 0, if that would decide."""
        mean = self.lead.mean
        if mean > 0 and not self._promising:
            return None
        sd = math.hypot(*(source.sd for source in self.lead.sources))
        counts = np.arange(self.lead.seeds + 1, MOST_SEEDS + 1)
        enough = counts[student_quantiles(0.975)[counts] * sd / np.sqrt(counts) < abs(mean)]
        return int(enough[0]) if len(enough) else None

    @property
    def _promising(self) -> bool:
        """Whether our gap, known more exactly, would count for the claim."""
        if self.facts.other_data:
            return self.lead.mean > self.claimed / 4
        return self.keeps_half if self.claimed else self.lead.mean > self.tolerance

    @property
    def _leaves_out_zero(self) -> bool:
        """Then "luck could explain it" would be false, whatever the verdict."""
        test = self.comparison.test if self.comparison else None
        return test is not None and min(test.p_value, test.p_reverse) <= max(self.facts.alpha, UNLIKELY / 2)

    def beyond_luck(self) -> Finding:
        """What the test over days and seeds says."""
        found, (ours, rival) = self.comparison, self.facts.titles(self.pair)
        if found is None:
            return Finding(
                kind="untested",
                long=f"No significance test is possible, because {self.facts.untested}.",
                short=f"We cannot test whether the gap to {rival} is luck.",
                question=f"Could you share the daily results of {ours} and {rival}?",
            )
        metric, test, alpha = self.facts.metric, found.test, self.facts.alpha
        over = "Over days and seeds" if self.lead.seeds > 1 and not self._by_parts else "Over days"
        holm = f", {p_text(found.p_holm, 'adjusted p')}" * (found.p_holm != test.p_value)
        p_value, claimed = f"({p_text(test.p_value)}{holm})", f"the claimed {size(metric, self.claimed)}"
        beats, weak = f"{ours} beats {rival} by more than luck explains", f"{ours} is ahead of {rival}, but"
        if self.shown:
            kind, long, short = "shown", f"the edge is significant {p_value}", beats
        elif self.significant:
            kind, long = "smaller", f"the edge is significant {p_value}, but less than half of {claimed}"
            short = f"{beats}, but by less than half of the claimed gap"
        elif self.significant_alone or test.cautious[0] <= alpha < found.p_alone:
            kind, long = (
                "unadjusted",
                f"the edge is significant only before adjusting for the others tried {p_value}",
            )
            short = f"{weak} among so many comparisons that could be luck"
        elif self.facts.other_data and self.reversed:
            kind, long = "reversed", f"the shortfall is significant ({p_text(found.p_reverse, 'adjusted p')})"
            short = f"{NOT_CARRIED_OVER}: {ours} trails {rival} by more than luck explains"
        elif self.facts.other_data and self.excluded:
            room = f"a lead of {size(metric, self.bound)}" if self.bound > 0 else "below zero"
            kind, long = "excluded", f"the one-sided 95% bound is {room}, which rules out half of {claimed}"
            short = f"{NOT_CARRIED_OVER}: even half of the claimed lead over {rival} is ruled out"
        elif self._one_run and test.p_reverse <= alpha:
            kind, long = "behind", f"this one run's shortfall is significant ({p_text(test.p_reverse)})"
            short = f"{ours} trails {rival} on these data, but one run cannot decide"
        elif test.p_value <= alpha:
            kind, short = "fragile", f"{weak} a few poor runs could undo that"
            long = f"the edge is significant ({p_text(test.p_value)}), but too narrowly for so few seeds"
        elif test.p_reverse <= alpha:
            kind, short = "behind", f"{ours} trails {rival} on these data, but not clearly enough to decide"
            long = f"the shortfall is significant ({p_text(test.p_reverse)}), but not after adjustment"
        else:
            kind, long = "not-significant", f"no edge is significant {p_value}"
            short = f"On these other data, the gap between {ours} and {rival} could be luck"
            if self._leaves_out_zero:
                short = (
                    f"The gap between {ours} and {rival} falls short of the strict level that the plan set"
                )
        numbers = {"p_value": test.p_value, "p_adjusted": found.p_holm, "unpromising": not self._promising}
        advice = ""
        if not (self.significant or self.outcome == DOES_NOT_HOLD) and (needed := self._to_detect()):
            goal = "deciding" if self.facts.other_data else "telling it from luck"
            advice = f"If the gap stays as it is, {goal} would take {needs(needed)}."
            numbers |= {"seeds_needed": needed.seeds_needed} if needed.seeds_needed else {}
        return Finding(kind=kind, long=f"{over}, {long}.", short=f"{short}.", advice=advice, numbers=numbers)

    def _to_detect(self) -> Detectable | None:
        """What it would take to tell our gap from none, or on other data from half of the claimed one."""
        lead, other_data = self.lead.mean, self.facts.other_data
        # One soaring run lifts a mean return far more than it helps the test.
        geometric = self.comparison.test.geometric if self.comparison else None
        tested = lead if geometric is None else self.facts.metric.direction * geometric
        found = self.detectable(
            max(abs(tested), self.claimed / 2 - lead) if other_data else tested * self.keeps_half
        )
        if found is None or found.claimed_gap is None or found.claimed_gap >= found.effect_adjusted:
            return None
        return found
