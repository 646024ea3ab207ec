"""Compares two answers to one query, with a tolerance for fractions."""

import json
import math
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

RELATIVE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Json:
    """A parsed JSON value, kept apart from SQL's own text, numbers and NULL."""

    value: object


def is_number(value):
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def is_same(expected, actual):
    """Whether a value, a row or a list of rows is the expected one."""
    if isinstance(expected, Json) and isinstance(actual, str):
        # Arrow holds JSON as text.
        try:
            actual = Json(json.loads(actual))
        except json.JSONDecodeError:
            return False
    if isinstance(expected, list | tuple):
        return type(actual) is type(expected) and len(actual) == len(expected) and all(map(is_same, expected, actual))
    if is_number(expected) and is_number(actual):
        if isinstance(expected, int) and isinstance(actual, int):
            return expected == actual
        are_both_nan = math.isnan(expected) and math.isnan(actual)
        return are_both_nan or math.isclose(expected, actual, rel_tol=RELATIVE_TOLERANCE)
    if isinstance(expected, datetime) and isinstance(actual, datetime) and expected.tzinfo and actual.tzinfo:
        # Python compares two times of one zone by the clock, which repeats an hour when summer time ends.
        return expected.astimezone(UTC) == actual.astimezone(UTC)
    return isinstance(actual, type(expected)) and expected == actual


def unmatched(expected, actual, is_same=is_same):
    """The rows that are only in `expected`, and those only in `actual`. Each copy of a row counts."""
    # Sorting only saves time: most rows then match the first candidate.
    missing, extra = [], sorted(actual, key=repr)
    for row in sorted(expected, key=repr):
        index = next((index for index, candidate in enumerate(extra) if is_same(row, candidate)), None)
        if index is None:
            missing.append(row)
        else:
            del extra[index]
    return missing, extra
