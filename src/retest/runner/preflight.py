"""Whether the engine could run a plan on its data. Nothing is trained or traded."""

from retest import learners
from retest.data import store
from retest.engine.task import build_task
from retest.errors import BadInput
from retest.lab import Lab
from retest.market.windows import span_of
from retest.protocol import Protocol
from retest.protocol.kinds import LEARNERS
from retest.protocol.plan import data_names
from retest.runner.inputs import Subject
from retest.runner.recording import days_of_test, factor_returns, risk_free_returns
from retest.runner.workers import make_importable


def check_setups(lab: Lab, protocol: Protocol) -> None:
    """A setup whose data is not in the cache is passed over: it was checked when that data was registered."""
    make_importable(lab.root)
    setups = protocol.plan["setups"]
    tables = {name: store.load(lab, name) for name in data_names(setups) if store.exists(lab, name)}
    for name, setup in setups.items():
        if "prices" in setup and "test" in setup and tables.keys() >= set(data_names(setup)):
            try:
                _check_setup(Subject(name, "", setup, tables, {}, 0))
            except BadInput as error:
                raise BadInput(
                    f"claims/{protocol.id}/preregistration.toml: setups.{name}: {error}"
                ) from error


def _check_setup(subject: Subject) -> None:
    setup, days = subject.setup, days_of_test(subject)
    risk_free_returns(subject, days)
    if factors := setup.get("factors"):
        factor_returns(subject, days, [*factors["columns"], *filter(None, [factors.get("risk_free")])])
    checked = []
    for name, strategy in setup["strategies"].items():
        if strategy["kind"] == "imported":
            continue
        task = build_task(setup, name, subject.tables)
        task.require_tradable(*span_of(task.market.dates, setup["test"]))
        task.desk(1, testing=True)
        if strategy["kind"] not in LEARNERS:
            continue
        learners.check(task, strategy)
        if strategy["extra_features"] not in checked:
            checked.append(strategy["extra_features"])
            task.training_spans()
            task.observation_space  # noqa: B018 (builds every feature)
