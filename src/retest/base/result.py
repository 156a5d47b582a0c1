"""What every typed result can do: be stored as JSON, be read back, and show itself."""

import json
import math
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from retest.base.files import Json
from retest.base.words import opened

if TYPE_CHECKING:
    import pandas as pd

Number = Annotated[float, BeforeValidator(lambda value: math.nan if value is None else value)]
"""A figure that may be undefined: NaN in Python, and null in JSON."""
Sentence = Annotated[str, AfterValidator(opened)]
Bounds = tuple[Number, Number]
NO_BOUNDS = (math.nan, math.nan)


class Result(BaseModel):
    """A frozen result. `result.name` is typed; `result["name"]` is that value as the JSON file holds it."""

    model_config = ConfigDict(frozen=True, from_attributes=True, ser_json_inf_nan="null", defer_build=True)

    def to_json(self) -> Json:
        """Strict JSON values, which `model_validate` reads back."""
        return dict(json.loads(self.model_dump_json()))

    def to_frame(self) -> "pd.DataFrame":
        """The result as a table. Unless a result says otherwise, that is one row of its fields."""
        import pandas as pd

        return pd.json_normalize(self.to_json(), max_level=1)

    @cached_property
    def _stored(self) -> Json:
        return self.to_json()

    def __getitem__(self, key: str) -> Any:
        return self._stored[key]

    def __contains__(self, key: str) -> bool:
        return key in self._stored

    def keys(self) -> list[str]:
        """The keys of the JSON, so that `dict(result)` gives it."""
        return list(self._stored)

    def get(self, key: str, default: Any = None) -> Any:
        """As for a dict."""
        return self._stored.get(key, default)

    def __copy__(self) -> Any:
        # `model_copy` would otherwise carry the JSON of the old values over.
        copied = super().__copy__()
        vars(copied).pop("_stored", None)
        return copied

    def __eq__(self, other: object) -> bool:
        # NaN differs from itself, and null does not.
        return self.to_json() == (other.to_json() if isinstance(other, Result) else other)

    def __str__(self) -> str:
        return str(self.to_frame().to_string(max_colwidth=60, float_format="{:.4g}".format))

    def _repr_html_(self) -> str:
        return str(self.to_frame().to_html(float_format="{:.4g}".format))

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))
