"""From preregistration.toml as a person wrote it to a checked `Plan`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from pydantic import ValidationError

from retest.base.files import Json
from retest.errors import BadInput
from retest.spec.changes import SetupChanges, changed
from retest.spec.claims import Claims
from retest.spec.kinds import STRATEGY_KINDS, is_built_in_baseline, settings_class
from retest.spec.model import Effect
from retest.spec.plan import FILE, DataSet, Plan
from retest.spec.plan_checks import check_plan, check_setup, check_size
from retest.spec.readings import Question
from retest.spec.schema import suggestion, validate
from retest.spec.setup import Setup, named_kinds

_NOT_INHERITED = ("title", "contrast")
# A reading or a part that changed these would be another setup, and not the same one read otherwise.
_NOT_CHANGED = ("inherits", "level", "source", "parts", "baselines", "contrast")


def plan_from(raw: Json, claims: Claims, file: str = FILE, former: Collection[str] = ()) -> Plan:
    """The plan in a parsed file, with inheritance applied, or a refusal that names the place.

    The `former` setups inherit as in format 1, where only a `kind` that the parent states could change.
    """
    # Setups are checked one by one below, once what they inherit is in place.
    written = raw.get("setups")
    validate(
        raw | {"setups": {name: {} for name in written}} if isinstance(written, dict) else raw, Plan, file
    )
    rivals = [claim.versus for claim in claims.claims if claim.versus and is_built_in_baseline(claim.versus)]
    setups: dict[str, Setup] = {}
    for name in raw["setups"]:
        setups[name] = setup_from(_inherited(raw["setups"], name, file, [], former), name, file, rivals)
        check_size(setups, file)
    primary = raw.get("primary", next(iter(setups)) if len(setups) == 1 else "")
    if primary not in setups:
        problem = f"there is no setup {primary!r}" if primary else "name the main setup"
        raise BadInput(f"{file}: primary: {problem}. {suggestion(primary, setups)}")
    for label, question in raw.get("readings", {}).items():
        _check_question(Question.model_validate(question), setups, primary, file, ["readings", label])
    with _at(f"{file}: readings: "):
        plan = Plan.model_validate(raw | {"primary": primary, "setups": setups})
    # Answers that are each sound may not be so together.
    for name, setup in plan.setups.items():
        if setup.reading and len(setup.reading.answers) > 1:
            _check_parts(setup, f"{file}: readings: {name}")
    for name in sorted(plan.data_names()):
        plan.data.setdefault(name, DataSet())
    check_plan(plan, claims, file)
    return plan


def setup_from(raw: Json, name: str = "main", file: str = FILE, rivals: Sequence[str] = ()) -> Setup:
    """One setup that inherits nothing. `rivals` are its baselines unless it lists its own."""
    usual = [] if raw.get("source") == "imported" else ["equal-weight"]
    at = ["setups", name]
    setup = _validated({"title": name, "baselines": [*dict.fromkeys(rivals)] or usual, **raw}, file, at)
    for part, changes in setup.parts.items():
        _check_changes(changes, setup, file, [*at, "parts", part])
    if not setup.parts:
        check_setup(setup, f"{file}: setups.{name}")
    return setup


def _validated(raw: Json, file: str, at: list[str]) -> Setup:
    validate(raw, Setup, file, at)
    for name, strategy in named_kinds(raw).items():
        where = [*at, "strategies", name]
        if "kind" not in strategy:
            raise BadInput(f"{file}: {'.'.join(where)}: add its `kind`. {suggestion(name, STRATEGY_KINDS)}")
        validate(strategy.get("settings", {}), settings_class(strategy["kind"]), file, [*where, "settings"])
    return Setup.model_validate(raw)


def _check_changes(changes: SetupChanges, setup: Setup, file: str, at: list[str]) -> Setup:
    where = f"{file}: {'.'.join(at)}"
    for name in sorted({*(changes.model_extra or {}), *changes.without}.intersection(_NOT_CHANGED)):
        raise BadInput(f"{where}.{name}: this cannot vary within a setup. Make it a setup of its own.")
    with _at(f"{where}."):
        raw = changes.applied_to(setup.to_json())
    varied = _validated(raw, file, at)
    is_answer = at[-2] != "parts"
    may_go = setup.strategies.keys() - {*setup.baselines, *varied.strategies} if is_answer else set()
    for name in sorted((varied.strategies.keys() ^ setup.strategies.keys()) - may_go):
        raise BadInput(f"{where}.strategies: {name!r} may be changed here, but not added or dropped.")
    if is_answer:
        _check_parts(varied, where)
    elif varied.prices:
        check_setup(varied, where)
    elif setup.source == "run":
        raise BadInput(f"{where}: add `prices`, here or to the setup.")
    return varied


def _check_parts(setup: Setup, where: str) -> None:
    for part in setup.parts or [""]:
        with _at(f"{where}, in the part {part}: "):
            own = setup.in_part(part)
        check_setup(own, where)


def _check_question(
    question: Question, setups: dict[str, Setup], primary: str, file: str, at: list[str]
) -> None:
    where = f"{file}: {'.'.join(at)}"
    for name in question.setups or [primary]:
        if name not in setups:
            raise BadInput(f"{where}.setups: there is no setup {name!r}. {suggestion(name, setups)}")
        if not setups[name].data_names():
            raise BadInput(
                f"{where}: setup {name} holds only imported curves, which retest cannot make again under "
                "another answer. Import those curves into a setup of their own, or list it under `assumed`."
            )
        known = setups[name].strategies
        for strategy in sorted(set(question.strategies or ()) - known.keys()):
            raise BadInput(f"{where}.strategies: {name} has no {strategy!r}. {suggestion(strategy, known)}")
        for label, answer in question.answers.items():
            varied = _check_changes(answer, setups[name], file, [*at, "answers", label])
            if _in_effect(varied) == _in_effect(setups[name]):
                whose = ", or nothing that its parts leave to it" * bool(varied.parts)
                raise BadInput(
                    f"{where}.answers.{label}: this changes nothing in setup {name}{whose}. Remove it."
                )


def _in_effect(setup: Setup) -> object:
    """Equal for two setups unless a run or a verdict could differ."""
    if setup.parts:
        return [_in_effect(setup.in_part(part)) for part in setup.parts]
    in_test = setup.execution.changed(setup.test_execution)
    return setup.model_copy(update={"test_execution": {}}).determining(Effect.JUDGING), in_test


def _inherited(setups: Json, name: str, file: str, children: list[str], former: Collection[str]) -> Json:
    where = f"{file}: setups.{name}"
    if not isinstance(setups[name], dict):
        raise BadInput(f"{where}: this should be a table, [setups.{name}].")
    own = dict(setups[name])
    links = {key: own.pop(key) for key in ("inherits", "without") if key in own}
    validate(links, Setup, file, ["setups", name])
    parent = links.get("inherits")
    if parent is not None and parent not in setups:
        raise BadInput(f"{where}.inherits: there is no setup {parent!r}. {suggestion(parent, setups)}")
    if parent in [*children, name]:
        raise BadInput(f"{where}.inherits: {' -> '.join([*children, name, parent])} is a circle. Break it.")
    base = _inherited(setups, parent, file, [*children, name], former) if parent else {}
    full = _validated(base, file, ["setups", parent]).to_json() if parent and name not in former else None
    with _at(f"{where}."):
        return changed(
            {k: v for k, v in base.items() if k not in _NOT_INHERITED}, own, links.get("without", []), full
        )


@contextmanager
def _at(place: str) -> Iterator[None]:
    """Puts the place before a refusal, also one that pydantic has wrapped."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}{error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"{step}: " for step in first["loc"][-1:])
        raise BadInput(place + key + first["msg"].removeprefix("Value error, ")) from error
