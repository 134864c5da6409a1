"""Appends to a table until it has the size that the scale asks for."""

import itertools

from interop.harness.table import Table

GB = 10**9
REGIONS = 4
MIN_COMMITS = 5
"""Engines leave a partition of fewer files alone."""
FILE_MEGABYTES = (2.5, 4, 3, 6, 10, 19, 8, 14)


def stored_bytes(table: Table) -> int:
    return int(table.java().currentSnapshot().summary()["total-files-size"])


def fill_with_medium_files(table: Table, values: str, scale: float, row_bytes: float) -> Table:
    """Each commit adds a file to each region. `row_bytes` is a guess, which sizes only the first."""
    rows = 0
    for commits, megabytes in enumerate(itertools.cycle(FILE_MEGABYTES), start=1):
        batch = int(REGIONS * megabytes * 1e6 / row_bytes)
        table.insert(values, range(rows, rows + batch))
        rows += batch
        row_bytes = stored_bytes(table) / rows
        if commits >= MIN_COMMITS and stored_bytes(table) >= scale * GB:
            break
    return table
