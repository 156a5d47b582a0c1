"""The claims and the plan, as frozen models from which their schemas and reference are generated."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from retest.base.files import parse_record, well_formed
from retest.base.lab import Lab
from retest.errors import DamagedLab

if TYPE_CHECKING:
    from retest.spec.claims import Claims
    from retest.spec.plan import Plan


@dataclass(frozen=True)
class Protocol:
    """A study's claims and plan."""

    id: str
    claims: "Claims"
    plan: "Plan"


def load_protocol(lab: Lab, study: str) -> Protocol:
    """The two files as they are now, registered or not."""
    # Imported here so that reading a printed number does not load jsonschema.
    from retest.spec.claims import read_claims
    from retest.spec.documents import read_toml
    from retest.spec.plan import FILE
    from retest.spec.resolving import plan_from

    claims_path, plan_path = lab.claims(study, "claims.json"), lab.claims(study, FILE)
    claims, plan_name = read_claims(claims_path, lab.name_of(claims_path)), lab.name_of(plan_path)
    raw = read_toml(plan_path, plan_name)
    return Protocol(study, claims, plan_from(raw, claims, plan_name, _registered_in_format_1(lab, study)))


def _registered_in_format_1(lab: Lab, study: str) -> set[str]:
    """The setups whose registration would no longer fit if they inherited by today's rule."""
    path = lab.claims(study, "registration.json")
    # Damage is reported where the registrations are read in full.
    with suppress(FileNotFoundError, DamagedLab), well_formed(path.name):
        entries = parse_record(path.read_bytes(), path.name)["registrations"]
        return {name for each in entries if each.get("format", 1) == 1 for name in each["plan"]["setups"]}
    return set()
