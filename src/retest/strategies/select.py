"""An ensemble that trades, for each block of days, whichever member did best just before it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from retest.engine.kind import Kind
from retest.engine.market import user_code
from retest.engine.market.windows import Span
from retest.engine.view import Decision, Policy, View
from retest.errors import BadInput
from retest.spec.model import Effect, Name, key
from retest.strategies.learners.selection import validation_score
from retest.strategies.walk_forward import Refitted, WalkForward

if TYPE_CHECKING:
    from retest.engine.task import Task

MakeMember = Callable[["Task"], Policy]


class Select(Kind):
    """One account, handed at each pick to the member that did best over the days before (Yang et al., 2020).

    Seed i chooses among seed i of each member. Among equals the first listed wins.
    """

    effect, reads_features, can_be_member = Effect.TESTING, False, False
    among: tuple[Name, ...] = key("Other strategies of the setup.", min_length=2, max_length=50, unique=True)
    every: int = key("Test days between picks.", 63, ge=1, le=10**5)
    window: int = key(
        "Each member trades this many days up to the pick, in a new account.", 63, ge=2, le=10**5
    )
    metric: Literal["sharpe", "total_return"] = key("What those days are scored by.", "sharpe")

    @property
    def members(self) -> tuple[str, ...]:
        return self.among

    def check(self, task: "Task") -> None:
        place, start = f"Strategy {task.name!r}", task.test.first - self.window
        if start < 0:
            raise BadInput(f"{place} needs {self.window} days before the test. Lower `window` or add prices.")
        if self.metric == "sharpe":
            from retest.engine.rates import risk_free_returns

            risk_free_returns(task, [Span(start, task.test.last)])
        members = [task.sibling(name) for name in self.among]
        if len({member.action_style for member in members if member.kind.acts}) > 1:
            raise BadInput(f"{place}: its members' actions differ in kind. Set the environment's `actions`.")
        for member in members:
            ours, theirs, name = task.execution(), member.execution(), repr(member.name)
            fits = member.kind.is_learner or any(
                hasattr(user_code.load(each), "fit") for each in member.kind.modules
            )
            problems = {
                f"{name} trades other assets.": member.market.tickers != task.market.tickers,
                f"{name} may go short or borrow further than it may. Give it the same `execution`.": (
                    theirs.short > ours.short or theirs.max_exposure > ours.max_exposure
                ),
                f"{name} is trained on days by which it would be judged. End `train` by "
                f"{task.market.timeline.days[start]}, or list the later days under `validation`.": (
                    fits and member.training_days()[start + 1 :].any() and not task.setup.in_sample
                ),
            }
            for problem in filter(problems.get, problems):
                raise BadInput(f"{place}: {problem}")

    def build(self, task: "Task", seed: int | None = None) -> Policy:
        """Among members that need no cached training."""
        return self.choosing(
            task, lambda member: member.kind.build(member, seed if member.strategy.seeds else None)
        )

    def choosing(self, task: "Task", make_member: MakeMember) -> "Choosing":
        """`make_member` builds a fresh policy from a member's task."""
        return Choosing(task, self, make_member)

    def seconds(self, task: "Task") -> float | None:
        each = [member.kind.seconds(member) for member in map(task.sibling, self.among)]
        return None if None in each else sum(filter(None, each)) * (1 + self.window / self.every)


class Choosing:
    """It picks at a close from that close's past alone, and notes each pick."""

    def __init__(self, task: "Task", settings: Select, make_member: MakeMember) -> None:
        self._settings, self._make = settings, make_member
        self._members = [task.sibling(name) for name in settings.among]
        self._trading: tuple[Task, Policy, int] | None = None
        self.picks: dict[str, str] = {}
        """By the close from which each decides."""

    def decide(self, view: View) -> Decision:
        if self._trading is None or view.step % self._settings.every == 0:
            best = max(self._members, key=lambda member: self._score(member, view.day))
            self.picks[str(view.date)] = best.name
            if self._trading is None or self._trading[0] is not best:
                self._trading = best, self._make(best), view.step
        member, policy, since = self._trading
        return policy.decide(view.of(member, view.step - since))

    def _score(self, member: "Task", day: int) -> float:
        """By its latest fit that saw none of the days judged."""
        span, policy = Span(day - self._settings.window, day), self._make(member)
        plan: WalkForward | None = getattr(member.kind, "walk_forward", None)
        if plan and isinstance(policy, Refitted):
            dates = member.market.dates
            unseen = [
                each.day <= dates[day] and each.end <= dates[span.first] for each in plan.refits(member)
            ]
            policy = policy.fit(sum(unseen))
        return validation_score(member, policy, self._settings.metric, [span], testing=True)
