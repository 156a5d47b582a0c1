"""Whether the engine could run a plan on its data. Nothing is trained, traded or started."""

from collections.abc import Iterator
from functools import cache, partial

from retest.base.lab import Lab
from retest.engine.market.types import Tables
from retest.engine.rates import factor_returns, risk_free_returns
from retest.engine.task import Task, build_task
from retest.errors import BadInput
from retest.inputs.data import store
from retest.runner.inputs import PLACEBO_SEED, code_named_by, user_modules
from retest.runner.programs.folder import ProgramFolder
from retest.spec import Protocol
from retest.spec.plan import FILE, Plan
from retest.spec.setup import Setup
from retest.strategies.command import Command


def check_setups(lab: Lab, protocol: Protocol) -> None:
    """A setup whose data is not in the cache is passed over: it was checked when that data was registered."""
    tables = {name: store.load(lab, name) for name in protocol.plan.data_names() if store.exists(lab, name)}
    # The last task of each strategy, whose features the next setup can often reuse.
    tasks: dict[str | None, Task] = {}
    program = cache(partial(ProgramFolder, lab))
    setups = [
        (place, setup) for place, setup in _places(protocol.plan) if setup.data_names() <= tables.keys()
    ]
    targets = (code_named_by(setup, name) for _, setup in setups for name in setup.strategies)
    with user_modules(lab.root, frozenset().union(*targets)).importable():
        for place, setup in setups:
            try:
                _check_setup(setup, tables, tasks)
                for strategy in setup.strategies.values():
                    if isinstance(strategy.settings, Command):
                        program(strategy.settings.folder)
            except BadInput as error:
                raise BadInput(f"claims/{protocol.id}/{FILE}: {place}: {error}") from error


def _places(plan: Plan) -> Iterator[tuple[str, Setup]]:
    for name, whole in plan.setups.items():
        for part in whole.parts or [""]:
            setup, reading = whole.in_part(part), whole.reading
            place = f"setups.{reading.setup if reading else name}" + (f".parts.{part}" if part else "")
            if setup.prices and setup.test:
                yield place + (f", read as {whole.title!r}" if reading else ""), setup


def _check_setup(setup: Setup, tables: Tables, tasks: dict[str | None, Task]) -> None:
    def task_of(name: str | None) -> Task:
        reusable = name is not None and name in tasks
        tasks[name] = tasks[name].under(setup) if reusable else build_task(setup, name, tables)
        return tasks[name]

    traded = [name for name, strategy in setup.strategies.items() if not strategy.settings.is_imported]
    checked = [task_of(name) for name in traded]
    _check_calendar(checked[0] if checked else task_of(None))
    for task in checked:
        task.require_tradable(*task.test)
        task.broker(1, testing=True)
        task.kind.check(task)
        if "placebo" in task.strategy.controls:
            build_task(setup, task.name, tables, PLACEBO_SEED)
        if task.kind.is_learner:
            task.observation_space  # noqa: B018 (builds every feature)


def _check_calendar(task: Task) -> None:
    setup, timeline = task.setup, task.test_timeline
    stated = setup.periods_per_year
    if stated and not setup.periods_per_year_reason and timeline.contradicts(stated):
        raise BadInput(
            f"`periods_per_year` is {stated:g}, but the test's prices have {timeline.describe()}. "
            "Remove it or, if the paper annualised so, say that in `periods_per_year_reason`."
        )
    risk_free_returns(task)
    if setup.factors:
        factor_returns(task, setup.factors)
