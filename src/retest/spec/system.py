"""The trading system of a setup: what agents see and do, and how their orders are filled."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    GetPydanticSchema,
    JsonValue,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from retest.spec.model import ImportPath, Model, Text, key

Scale = Literal["none", "standard", "last-close", "window"]
CAPS = "The data set of market capitalisations. Between snapshots they are carried forward by price."
CapsColumn = Annotated[Text, key("Its column.")]
CapsLag = Annotated[
    int, key("Calendar days from a snapshot's date until it is known at the close.", ge=0, le=3660)
]


class Environment(Model):
    """What an agent sees, does and is rewarded for."""

    kind: Literal["weights", "shares"] = key(
        "`weights`: an action sets portfolio weights. `shares`: an action in [-1, 1] per asset orders whole "
        "shares.",
        "weights",
    )
    actions: Literal["auto", "softmax", "direct", "adjustments"] = key(
        "How an action becomes weights: `softmax` of bounded logits, the weights themselves (`direct`), or "
        "one of 70 discrete `adjustments`. `auto` is `adjustments` for DQN and Double DQN, `direct` for "
        "REINFORCE and `softmax` for the rest.",
        "auto",
    )
    adjustment_order: Literal["weight", "tickers"] = key(
        "Which assets the discrete adjustments count as first, second and so on: the largest holdings by "
        "`weight`, or the first tradable `tickers` as listed.",
        "weight",
    )
    cash: bool = key("Whether an agent that sets weights may hold cash. If not, it is fully invested.", True)
    logit_bound: float = key("Logits lie between minus and plus this.", 5, gt=0, le=50)
    max_shares: int = key("Shares ordered by an action of 1 in the shares environment.", 100, ge=1, le=10**9)
    reward: Literal["log-return", "return", "value-change"] = key(
        "What one step earns, after costs.", "log-return"
    )
    reward_scale: float = key("Multiplies the reward.", 1, gt=0)
    episode_length: int | None = key(
        "Steps in a training episode. Absent: a whole unbroken stretch of training days.",
        None,
        ge=1,
        le=10**7,
    )
    episode_starts: Literal["random", "sequential"] = key(
        "Whether episodes of `episode_length` start on `random` days or follow each other (`sequential`).",
        "random",
    )
    window: int = key("Days of each per-asset feature in an observation, today included.", 1, ge=1, le=1000)
    scale: Scale = key(
        "How features are scaled, unless a feature says otherwise: not at all (`none`), by the training "
        "days' mean and deviation (`standard`), divided by the `last-close`, or by the mean and deviation of "
        "the observed `window`.",
        "standard",
    )
    clip: float | None = key("Scaled features are clipped at minus and plus this.", None, gt=0)


class Execution(Model):
    """How orders are filled, what they cost and what limits them."""

    capital: float = key("The account's starting value.", 1_000_000, ge=1e-6, le=1e15)
    start: Literal["cash", "equal-weight"] = key(
        "Whether the account starts in `cash`, or holds `equal-weight` positions bought at no cost.", "cash"
    )
    fill: Literal["next-open", "close", "next-close"] = key(
        "Orders decided at a close are filled at the `next-open`, that same `close`, or the `next-close`.",
        "next-open",
    )
    fee: float = key("Fee as a fraction of traded value, on each side.", 0.001, ge=0, le=0.1)
    slippage: float = key(
        "How much worse than the quoted price each fill is, as a fraction. It counts as a fee.",
        0,
        ge=0,
        le=0.1,
    )
    leverage: float = key("Multiplies target weights; with share orders, the buying power.", 1, gt=0, le=10)
    max_exposure: float = key(
        "The most that absolute weights may sum to before leverage: 2 for 100% long and 100% short.",
        1,
        ge=1,
        le=10,
    )
    short: bool = key("Whether positions may be negative.", False)
    borrow_fee: float = key("Annual fee on the value of short positions.", 0, ge=0, le=1)
    financing_rate: float = key("Annual interest on borrowed cash.", 0, ge=0, le=1)
    max_weight: float | None = key("No trade takes an asset's absolute weight above this.", None, gt=0)
    max_turnover: float | None = key(
        "The most that one decision may trade: the sum of absolute changes in weight.", None, gt=0
    )
    infeasible: Literal["project", "refuse"] = key(
        "Whether a target that breaks `max_weight` or `max_turnover` is moved inside them (`project`) or "
        "dropped (`refuse`).",
        "project",
    )
    refusal_reward: float = key("The reward of a step whose action was refused.", -10)
    turbulence_rule: bool = key(
        "Sell everything and buy nothing on days whose turbulence is at or above the threshold.", False
    )
    turbulence_quantile: float = key("The threshold, as a quantile of the training days'.", 0.99, gt=0, le=1)
    turbulence_window: int = key("Earlier days against which a day is measured.", 252, ge=2, le=10_000)
    turbulence_threshold: float | None = key("A fixed threshold, in place of the quantile.", None, gt=0)
    turbulence_schedule: tuple[tuple[date, Annotated[float, Field(gt=0)]], ...] = key(
        "Pairs of a day and the threshold from its close on. Earlier days keep the usual one.", ()
    )
    turbulence_of: Literal["returns", "prices"] = key("What is measured against those days.", "returns")
    turbulence_history: Literal["rolling", "growing"] = key(
        "Those days are the last `turbulence_window` (`rolling`), or all since the start of training once "
        "there are that many (`growing`).",
        "rolling",
    )
    volatility_target: float = key(
        "Scale positions at every close to this annual volatility, as a fraction. 0 scales nothing.",
        0,
        ge=0,
        le=2,
    )
    volatility_scaling: Literal["portfolio", "asset", "both"] = key(
        "Whose volatility: the whole `portfolio`'s, each `asset`'s, or `both`, first each asset's.",
        "portfolio",
    )
    volatility_span: int = key("The span, in periods, of its exponential weights.", 50, ge=2, le=10_000)
    volatility_max_exposure: float = key("The most that scaled weights may sum to.", 20, gt=0, le=100)
    exempt_baselines: bool = key(
        "Built-in baselines ignore the setup's leverage, caps and turbulence rule. Those in a strategy's own "
        "`execution` always bind it.",
        True,
    )
    exit_after: int = key(
        "For this many days an asset without a price stays listed, and its orders wait. A position in it is "
        "then sold at its last price, and bought back if prices resume.",
        5,
        ge=0,
        le=10**5,
    )

    @property
    def max_gross(self) -> float:
        """The most that absolute holdings are traded up to, as a multiple of equity."""
        return self.leverage * (self.volatility_max_exposure if self.volatility_target else self.max_exposure)

    def changed(self, *changes: "ExecutionChanges") -> Self:
        """With these keys replaced, later ones last."""
        return self.model_validate(self.to_json() | {k: v for each in changes for k, v in each.items()})


ExecutionChanges = Annotated[
    dict[str, JsonValue],
    GetPydanticSchema(
        get_pydantic_json_schema=lambda _, handler: handler(Execution.__pydantic_core_schema__)
    ),
]
"""Only the keys of `Execution` that are stated."""


class Feature(Model):
    """A feature's name, or a table with one of `name`, `data` and `function`."""

    model_config = ConfigDict(
        json_schema_extra={
            "type": ["string", "object"],
            "minLength": 1,
            "dependentRequired": {"data": ["column", "lag"], "column": ["data"], "lag": ["data"]},
        }
    )
    name: Text | None = key(
        "`open`, `high`, `low`, `close`, `volume`, `log_volume`, `return_N`, `log_return_N`, `volatility_N`, "
        "`close_vs_sma_N`, `volume_z_N`, `turbulence`, `turbulence_N`, or any stockstats column, such as "
        "`macd`, `rsi_14` or `close_20_ema`.",
        None,
    )
    data: Text | None = key("The data set that holds a dated column.", None)
    column: Text | None = key("The dated column: per asset if its data set has tickers, else for all.", None)
    lag: int | None = key("Calendar days from a value's date until a close knows it.", None, ge=0, le=3660)
    function: ImportPath | None = key(
        "Your own feature as `module:function`. It gets one asset's bars as a DataFrame and returns a value "
        "per row.",
        None,
    )
    multiply: float | None = key("Multiplies the raw values: 0.01 takes RSI to [0, 1].", None)
    scale: Scale | None = key("Replaces the environment's `scale`.", None)
    clip: float | None = key("Replaces the environment's `clip`.", None, gt=0)
    placebo: bool | None = key(
        "Whether the placebo control shuffles this feature. If none is marked true, it shuffles the dated "
        "columns, or all features if there are none.",
        None,
    )

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @model_serializer(mode="wrap")
    def _to_name(self, as_table: SerializerFunctionWrapHandler) -> Any:
        table = as_table(self)
        return self.name if table.keys() == {"name"} else table


class Substitute(Model):
    """What takes an asset's place in the test."""

    ticker: Text = key("Its ticker.")
    data: Text | None = key("The data set with its prices. Default: the setup's `prices`.", None)


class Universe(Model):
    """Membership, fixed at the first close of each month. Without it, any asset with a price may be held."""

    model_config = ConfigDict(json_schema_extra={"dependentRequired": {"size": ["data"]}})
    data: Text | None = key(CAPS, None)
    column: CapsColumn = "market_cap"
    lag: CapsLag = 1
    size: int | None = key("Keep only this many of the largest assets.", None, ge=1)
    min_history: int = key(
        "Closes that an asset needs to join, since its last long gap.", 60, ge=1, le=10_000
    )
