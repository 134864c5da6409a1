"""How many files a filter must read, going by their bounds."""

import random
from collections.abc import Mapping, Sequence
from statistics import mean

from pyiceberg.manifest import DataFile
from pyiceberg.table import Table

from bench.contents import data_files
from bench.tables.unsorted import FIELD_IDS, KEYS

BOXES = 500

Box = Mapping[str, tuple[int, int]]
"""The least and greatest value of some bigint columns."""


def skipped_by_boxes(table: Table, columns: Sequence[str]) -> float:
    files, draw = data_files(table), random.Random(1)
    return len(files) - mean_read(files, [{name: _span(draw, KEYS[name]) for name in columns} for _ in range(BOXES)])


def mean_read(files: Sequence[DataFile], boxes: Sequence[Box]) -> float:
    return mean(sum(all(_meets(file, name, *box[name]) for name in box) for file in files) for box in boxes)


def _span(draw: random.Random, keys: int) -> tuple[int, int]:
    """From 1% to 20% of a column's range."""
    width = int(keys * draw.uniform(0.01, 0.2))
    start = draw.randrange(keys - width)
    return start, start + width


def _meets(file: DataFile, column: str, least: int, greatest: int) -> bool:
    lower, upper = (
        int.from_bytes(bounds[FIELD_IDS[column]], "little", signed=True)
        for bounds in (file.lower_bounds, file.upper_bounds)
    )
    return lower <= greatest and least <= upper
