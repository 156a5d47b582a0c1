"""An outside program, such as the authors' own, that retest runs once for each seed."""

import re
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from retest.errors import BadInput
from retest.spec.model import Text, key
from retest.spec.schema import suggestion
from retest.strategies.imported import TradesDecisions

if TYPE_CHECKING:
    from retest.engine.task import Task

PLACEHOLDER = re.compile(r"\{([a-z_]+|data\.[\w.+-]+)\}")
PATHS = ("prices", "output", "folder", "python")
"""Placeholders that differ from machine to machine. `data.NAME` does too."""

_Variable = Annotated[str, Field(pattern=r"^[A-Za-z_]\w*$")]
_Argument = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class Command(TradesDecisions):
    """An outside program that writes a curve, or decisions for retest's engine to trade."""

    can_be_member = False
    folder: Text = key("Its folder within the lab. Each seed runs in a copy of it.")
    run: tuple[_Argument, ...] = key(
        "The program and its arguments, which no shell reads. These are filled in: `{seed}`, `{prices}` and "
        "`{data.NAME}` (CSV files), `{output}`, `{tickers}`, `{train_start}`, `{train_end}`, `{test_start}`, "
        "`{test_end}`, `{capital}`, `{fee}`, `{folder}` (the original) and `{python}` (retest's).",
        min_length=1,
    )
    environment: dict[_Variable, _Argument] = key("Its environment variables, filled in likewise.", {})
    inherit: tuple[_Variable, ...] = key(
        "Variables that it takes from yours, such as an API key. Their values are never recorded.", ()
    )
    time_limit: float = key("Seconds after which it is stopped, and the seed fails.", 86_400, gt=0, le=10**7)
    output: Text = key("The file that it writes, from its folder. With `*`, several to join.", "output.csv")
    gives: Literal["curve", "returns", "weights", "signals", "positions", "scores"] = key(
        "What that holds. A `curve` is of the account's value.", "curve"
    )
    column: Text | None = key("The curve's column, if there are several.", None)
    unit: Literal["percent", "fraction"] | None = key("Of returns or weights that have no % sign.", None)
    decided: Literal["same-close", "previous-close"] | None = key(
        "For decisions: whether a row dated D was decided at D's close, or at the one before.",
        None,
    )

    @property
    def gives_decisions(self) -> bool:
        """Or else a result of its own accounting."""
        return self.gives not in ("curve", "returns")

    @property
    def placeholders(self) -> set[str]:
        """Those that it uses."""
        return {
            name for text in (*self.run, *self.environment.values()) for name in PLACEHOLDER.findall(text)
        }

    @property
    def reads_whole(self) -> set[str]:
        """The data sets that it is handed with every ticker, and not only the setup's."""
        return {name.removeprefix("data.") for name in self.placeholders if name.startswith("data.")}

    def data_names(self) -> set[str]:
        return self.reads_whole

    def values(self, task: "Task") -> dict[str, str]:
        """What the plan gives each placeholder that it uses, apart from the seed and the paths."""
        execution, (start, end), test = task.execution(), task.training_window, task.setup.test or ("", "")
        known = {"train_start": start, "train_end": end, "test_start": test[0], "test_end": test[1]}
        known |= {"tickers": ",".join(task.market.tickers)}
        known |= {"capital": f"{execution.capital:.15g}", "fee": f"{execution.fee:.15g}"}
        for name in sorted(self.placeholders - {*known, *PATHS, "seed"}):
            if not name.startswith("data."):
                near = suggestion(name, [*known, *PATHS, "seed"])
                raise BadInput(f"Strategy {task.name!r}: nothing is filled in for {{{name}}}. {near}")
        return {name: str(value) for name, value in known.items() if name in self.placeholders}

    def check(self, task: "Task") -> None:
        self.values(task)
        seeded, decides = "seed" in self.placeholders, self.gives_decisions
        problems = {
            "it is never told its seed. Put {seed} in `run`, or say `deterministic = true`.": (
                task.strategy.seeds and not seeded
            ),
            "it is deterministic, so it has no {seed}.": seeded and not task.strategy.seeds,
            f'say when its {self.gives} are `decided`: "same-close" or "previous-close".': (
                decides and not self.decided
            ),
            "`decided` and `rule` are for decisions, and it gives a curve. Set `gives`.": (
                not decides and (self.decided or self.rule)
            ),
            "its own curve would ignore `test_substitutes`. Have it give decisions, or remove them.": (
                task.setup.test_substitutes and not decides
            ),
            "`column` is for a curve.": decides and self.column,
            "say how its scores are traded, such as rule = { top = 10 }.": self.gives == "scores"
            and not self.rule,
            "`output` must lie inside its folder.": re.match(
                r"[/\\]|\w:|(.*[/\\])?\.\.([/\\]|$)", self.output
            ),
            "{output} cannot stand for several files.": "*" in self.output and "output" in self.placeholders,
        }
        for problem in filter(problems.get, problems):
            raise BadInput(f"Strategy {task.name!r}: {problem}")
