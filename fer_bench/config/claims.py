"""The figures and the orderings that a sweep says its paper reports."""

from typing import Any

from fer_bench import catalog
from fer_bench.config.components import listed
from fer_bench.config.spec import ClaimKeys, OrderingKeys
from fer_bench.core.errors import InputError, located
from fer_bench.core.parameters import checked
from fer_bench.results.schema import Claim, Ordering


def read_claims(written: list[ClaimKeys]) -> list[Claim]:
    with located("claims"):
        return [Claim.model_validate(keys.model_dump() | _protocol(keys.protocol)) for keys in written]


def read_orderings(written: list[OrderingKeys]) -> list[Ordering]:
    with located("orderings"):
        for keys in written:
            if keys.better == keys.worse:
                raise InputError(f"better and worse are both {keys.better}.")
            if keys.margin is not None and keys.measure != "accuracy":
                raise InputError(f"margin is a lead in accuracy, and does not go with {keys.measure}.")
        return [Ordering.model_validate(keys.model_dump() | _protocol(keys.protocol)) for keys in written]


def _protocol(written: Any) -> dict[str, Any]:
    protocols = listed("protocol", [written])
    if len(protocols) != 1 or "(" in protocols[0][0] or not isinstance(protocols[0][1], dict | None):
        raise InputError(f"protocol is {written!r}; write a name, or one like {{holdout: {{test_size: 0.2}}}}.")
    name, options = protocols[0]
    if not catalog.import_path("protocol", name):
        options = checked(catalog.lookup("protocol", name).make, options or {})
    return {"protocol": name, "protocol_options": options or {}}
