"""What every kind of strategy provides. A new kind is a subclass, and one line in `spec/kinds.py`."""

from typing import TYPE_CHECKING, ClassVar

from retest.spec.kinds import Settings
from retest.spec.system import ExecutionChanges

if TYPE_CHECKING:
    from retest.engine.market.prices import Market
    from retest.engine.market.types import Tables
    from retest.engine.task import Task
    from retest.engine.view import Policy


class Kind(Settings):
    """Its fields are the keys of a strategy's `settings`. Plans load its module, so keep that light."""

    acts: ClassVar[bool] = False
    """Whether it gives the environment's actions. Target weights may always hold cash and fractions."""
    usual_actions: ClassVar[str] = "softmax"
    """What `actions = "auto"` means for it."""

    @property
    def modules(self) -> tuple[str, ...]:
        """The user's code that it runs, as `module:name`."""
        return ()

    @property
    def needs(self) -> ExecutionChanges:
        """Execution keys that its settings imply, such as `short`. The strategy's own come after them."""
        return {}

    def market(self, market: "Market", tables: "Tables", dividends: bool) -> "Market | None":
        """What it trades, if not the setup's assets."""
        return None

    def check(self, task: "Task") -> None:
        """Refuse, before registration, what could not run. It trains and trades nothing."""

    def build(self, task: "Task", seed: int | None = None) -> "Policy":
        """A fresh policy for one backtest."""
        raise NotImplementedError(f"{type(self).__name__} cannot be built from its settings alone.")

    def seconds(self, task: "Task") -> float | None:
        """About how long one test takes, with its look-ahead check. None if only running it can tell."""
        return 0.4
