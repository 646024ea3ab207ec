"""Writes a query's parameters as Postgres types and texts, which the command puts in their places."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real

from pagelake._errors import QueryError

Parameters = Sequence[object] | Mapping[str, object]
_NUMBERS = ("int8", "numeric", "float8")


def encode_parameters(parameters: Parameters) -> str:
    """JSON with a type and a text for each name, or for each number from 1."""
    if isinstance(parameters, str | bytes):
        raise QueryError("the parameters are one text\nhint: pass a list, as in [text]")
    pairs = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters, 1)
    return json.dumps({str(name): _encode(value) for name, value in pairs})


def _encode(value: object) -> tuple[str | None, str | None]:
    """A value without a type takes that of its surroundings, as a quoted literal does."""
    match value:
        # pandas writes a missing value as NA or NaT.
        case _ if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return None, None
        case str():
            return None, value
        case _ if type(value).__name__ == "bool":
            return "bool", str(value).lower()
        case Integral():
            return ("int8" if abs(int(value)) < 2**63 else "numeric"), str(value)
        case Decimal():
            return "numeric", format(value, "f")
        case Real():
            return "float8", repr(float(value))
        case datetime():
            return ("timestamp" if value.utcoffset() is None else "timestamptz"), value.isoformat()
        case date():
            return "date", value.isoformat()
        case time():
            return "time", value.isoformat()
        case timedelta():
            return "interval", f"{value.days} days {value.seconds} seconds {value.microseconds} microseconds"
        case bytes():
            return "bytea", rf"\x{value.hex()}"
        case Iterable() if not isinstance(value, Mapping):
            return _encode_list([_encode(element) for element in value])
        case _:
            raise QueryError(f"a parameter cannot be a {type(value).__name__}\nhint: pass it as text, and cast it")


def _encode_list(elements: list[tuple[str | None, str | None]]) -> tuple[str | None, str]:
    types = {name or "text" for name, text in elements if text is not None}
    if len(types) > 1 and types <= set(_NUMBERS):
        types = {max(types, key=_NUMBERS.index)}
    if len(types) > 1 or any(name.endswith("[]") for name in types):
        raise QueryError("a list parameter must be flat, and of one type\nhint: convert its elements first")
    escaped = (None if text is None else text.replace("\\", r"\\").replace('"', r"\"") for _, text in elements)
    quoted = ("NULL" if text is None else f'"{text}"' for text in escaped)
    return (f"{types.pop()}[]" if types else None), "{" + ",".join(quoted) + "}"
