"""Changes to a setup, as an heir, a part or a reading states them."""

import copy
import re
from collections.abc import Iterator
from typing import Any

from pydantic import ConfigDict

from retest.base.files import Json
from retest.errors import BadInput
from retest.spec.model import Effect, Model, Text, key

# The keys of a setup, beside its own title, whose effect is `PROSE`.
_PROSE = re.compile(r"periods_per_year_reason|strategies\.(?!.*\.settings\.).+\.title")


class SetupChanges(Model):
    """Any keys of a setup, merged into it as by `inherits`."""

    model_config = ConfigDict(extra="allow")
    title: Text | None = key("Its name in the report.", None, affects=Effect.PROSE)
    without: tuple[Text, ...] = key("Keys to drop, as dotted paths.", ())

    def applied_to(self, setup: Json) -> Json:
        return changed(setup, self.model_extra or {}, self.without)

    def paths(self) -> set[str]:
        """The keys that it sets or drops, dotted."""
        return {*self.without, *_paths(self.model_extra or {})}

    def determining(self, step: Effect) -> Json:
        without = [path for path in self.without if not _PROSE.fullmatch(path)]
        return _without_prose(self.model_extra or {}) | ({"without": without} if without else {})


def changed(
    setup: Json, changes: Json, without: tuple[str, ...] | list[str], full: Json | None = None
) -> Json:
    """Tables merge key by key, unless their `kind` changes; anything else is replaced.

    `full` is the setup with its defaults written out, if it may leave a `kind` to its default.
    """
    setup = copy.deepcopy(setup)
    for path in without:
        if not _dropped(setup, path):
            raise BadInput(f"without: {path!r} is not among the keys that it inherits.")
    return dict(_merged(setup, copy.deepcopy(changes), full or setup))


def _paths(table: Json, above: str = "") -> Iterator[str]:
    for name, value in table.items():
        yield from _paths(value, f"{above}{name}.") if isinstance(value, dict) else [above + name]


def _without_prose(table: Json, above: str = "") -> Json:
    """A table that held nothing else goes too."""
    found = {}
    for name, value in table.items():
        rest = _without_prose(value, f"{above}{name}.") if isinstance(value, dict) else value
        if not _PROSE.fullmatch(above + name) and (rest or not value):
            found[name] = rest
    return found


def _dropped(table: Any, path: str) -> bool:
    if not isinstance(table, dict):
        return False
    if table.pop(path, None) is not None:
        return True
    return any(path.startswith(f"{key}.") and _dropped(table[key], path[len(key) + 1 :]) for key in table)


def _merged(base: Any, own: Any, full: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(own, dict)):
        return own
    if "kind" in full and own.get("kind", full["kind"]) != full["kind"]:
        return own
    return base | {key: _merged(base.get(key), value, full.get(key, {})) for key, value in own.items()}
