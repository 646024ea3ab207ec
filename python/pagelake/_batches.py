"""Shares inputs out between tasks."""

from itertools import accumulate, groupby
from typing import NamedTuple

# A failed task is done again from its start, and a task's lake must fit on its executor's disk.
TASK_BYTES = 1 << 30
# Opening an input takes about as long as loading this much.
OPENING_BYTES = 16 << 10


class Input(NamedTuple):
    """A line for `pagelake ingest --list`, and the size of what it names, if that is known."""

    line: str
    bytes: int | None


def split(inputs: list[Input], slots: int) -> list[list[str]]:
    """The lines in batches of about equal work: two for each slot, or more if they would be too large."""
    known = [entry.bytes for entry in inputs if entry.bytes is not None]
    usual = sum(known) // len(known) if known else 0
    costs = [OPENING_BYTES + (usual if entry.bytes is None else entry.bytes) for entry in inputs]
    size = min(TASK_BYTES, -(-sum(costs) // (2 * slots)))
    # An input joins the batch in which its middle lies.
    numbers = [(end - cost // 2 - 1) // size for end, cost in zip(accumulate(costs), costs, strict=True)]
    batches = groupby(zip(numbers, inputs, strict=True), key=lambda pair: pair[0])
    return [[entry.line for _, entry in batch] for _, batch in batches]
