"""What differs between a registration and what follows it, field by field."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from retest.base.files import Json
from retest.records.data import DataDescription
from retest.records.provenance import FieldChange
from retest.records.registration import Registration
from retest.records.specs import exact_text
from retest.spec import Protocol
from retest.spec.model import Effect

_MOST_TOLD = 3


def changes_since(
    last: Registration, protocol: Protocol, data: Mapping[str, DataDescription] | None = None
) -> list[FieldChange]:
    """In the claims, then in the plan, then in the hashes of the data if that is given."""

    def files(protocol: Protocol, data: Mapping[str, DataDescription]) -> Json:
        claims = {claim.id: claim.to_json() for claim in protocol.claims.claims}
        return {
            "claims.json": protocol.claims.to_json() | {"claims": claims},
            "preregistration.toml": protocol.plan.to_json(),
            "data": {name: about.sha256 for name, about in data.items()},
        }

    before, after = files(last.protocol, last.data), files(protocol, last.data if data is None else data)
    return [change for file in before for change in field_changes(before[file], after[file], file)]


def changed_beyond_prose(before: Protocol, after: Protocol) -> tuple[str, ...]:
    """The keys of either file that differ and can affect a run or a verdict, as dotted paths."""

    def keys(protocol: Protocol) -> Json:
        claims, step = protocol.claims, Effect.JUDGING
        return protocol.plan.determining(step) | {
            "claims": {claim.id: claim.determining(step) for claim in claims.claims},
            "tables": {str(at): table.determining(step) for at, table in enumerate(claims.tables)},
        }

    return tuple(change.field for change in field_changes(keys(before), keys(after), ""))


def field_changes(before: JsonValue, after: JsonValue, file: str, field: str = "") -> list[FieldChange]:
    """The innermost keys at which two JSON values differ."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        same = exact_text(before) == exact_text(after) if ".parameters." in field else before == after
        return [] if same else [FieldChange(file=file, field=field, before=before, after=after)]
    return [
        change
        for key in sorted(before.keys() | after.keys())
        for change in field_changes(before.get(key), after.get(key), file, f"{field}.{key}".lstrip("."))
    ]


def describe_changes(study: str, changes: Sequence[FieldChange]) -> str:
    """A sentence for each file."""
    sentences = []
    for file in dict.fromkeys(change.file for change in changes):
        own = [change for change in changes if change.file == file]
        listed = "; ".join(map(_told, own[:_MOST_TOLD]))
        more = f"; and {len(own) - _MOST_TOLD} more" if len(own) > _MOST_TOLD else ""
        subject = "The data" if file == "data" else f"claims/{study}/{file}"
        sentences.append(f"{subject} differs from its registration: {listed}{more}.")
    return " ".join(sentences)


def _told(change: FieldChange) -> str:
    if isinstance(change.before or change.after, dict) and None in (change.before, change.after):
        return f"{change.field} was {'added' if change.before is None else 'removed'}"
    return f"{change.field} was {_short(change.before)}, now {_short(change.after)}"


def _short(value: JsonValue) -> str:
    text = "absent" if value is None else repr(value)
    return text if len(text) <= 40 else text[:37] + "..."
