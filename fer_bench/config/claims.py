"""The figures that a sweep says its paper reports."""

from fer_bench import catalog
from fer_bench.config.components import listed
from fer_bench.config.spec import ClaimKeys
from fer_bench.core.errors import InputError, located
from fer_bench.core.parameters import checked
from fer_bench.results.schema import Claim


def read_claims(written: list[ClaimKeys]) -> list[Claim]:
    with located("claims"):
        return [_claim(each) for each in written]


def _claim(keys: ClaimKeys) -> Claim:
    protocols = listed("protocol", [keys.protocol])
    if len(protocols) != 1 or "(" in protocols[0][0] or not isinstance(protocols[0][1], dict | None):
        raise InputError(f"protocol is {keys.protocol!r}; write a name, or one like {{holdout: {{test_size: 0.2}}}}.")
    name, options = protocols[0]
    options = checked(catalog.lookup("protocol", name).make, options or {})
    return Claim.model_validate(keys.model_dump() | {"protocol": name, "protocol_options": options})
