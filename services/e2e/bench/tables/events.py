"""Analytics events: 200 leaf columns, many of them sparse, and 50 of them in structs, lists and maps."""

import itertools
from collections.abc import Iterator

from bench.recipe import Recipe
from bench.tables.filling import REGIONS, fill_with_medium_files
from interop.harness.table import Namespace, Table

# In each, `#` stands for a random number that is not negative. Its remainders are uniform, and their powers skewed.
KINDS = (
    ("string", "concat('category_', int(pow(# % 1000 / 1000, 3) * 40))"),
    ("int", "int(pow(# % 1000 / 1000, 4) * 500)"),
    ("boolean", "# % 10 = 0"),
    ("double", "# % 100000 / 100D"),
    ("string", "concat('https://shop.example/catalog/item-', int(pow(# % 100000 / 100000, 3) * 50000))"),
    ("bigint", "# % 5000000"),
    ("string", "elt(int(# % 4) + 1, 'web', 'ios', 'android', 'email')"),
    ("timestamp", "timestamp_millis(1767225600000 + id * 250 - # % 3600000)"),
    ("decimal(10,2)", "CAST(# % 50000 / 100 AS decimal(10,2))"),
    ("date", "date'2025-01-01' + int(# % 365)"),
    ("string", "hex(#)"),
)
PERCENT_NULL = (0, 0, 10, 50, 80, 95, 99)
FLAT_COLUMNS = 148

Field = tuple[str, str]
"""A type, and an expression of `id` for its value."""


def _leaves() -> Iterator[Field]:
    """Within a list or a map, `#` also depends on `i`, the element's place."""
    for seed, (kind, value), nulls in zip(itertools.count(), itertools.cycle(KINDS), itertools.cycle(PERCENT_NULL)):
        drawn = value.replace("#", f"shiftrightunsigned(xxhash64(id, i, {seed}), 1)")
        yield kind, f"if(pmod(xxhash64(id, i, {-1 - seed}), 100) < {nulls}, NULL, {drawn})" if nulls else drawn


def _struct(fields: list[Field]) -> Field:
    kinds = ", ".join(f"f{n}: {kind}" for n, (kind, _) in enumerate(fields))
    values = ", ".join(f"'f{n}', {value}" for n, (_, value) in enumerate(fields))
    return f"struct<{kinds}>", f"named_struct({values})"


def _list(element: Field, longest: int) -> Field:
    places = f"slice(sequence(1, {longest}), 1, int(pmod(xxhash64(id, 'length', {longest}), {longest + 1})))"
    return f"array<{element[0]}>", f"transform({places}, i -> {element[1]})"


def _map(value: Field, largest: int) -> Field:
    _, entries = _list(("", f"struct(concat('key_', i), {value[1]})"), largest)
    return f"map<string, {value[0]}>", f"map_from_entries({entries})"


def _events(namespace: Namespace, scale: float) -> Table:
    leaves = _leaves()

    def take(count: int) -> list[Field]:
        return list(itertools.islice(leaves, count))

    columns = {
        "id": ("bigint", "id"),
        "region": ("int", f"int(id % {REGIONS})"),
        "tags": _list(next(leaves), 6),
        "counters": _map(next(leaves), 5),
        "device": _struct(take(12)),
        "visitor": _struct([*take(8), _struct(take(8))]),
        "campaign": _struct(take(6)),
        "items": _list(_struct(take(10)), 3),
        "experiments": _map(_struct(take(2)), 4),
        **{f"attribute_{n}": leaf for n, leaf in enumerate(take(FLAT_COLUMNS))},
    }
    table = namespace.create(", ".join(f"{name} {kind}" for name, (kind, _) in columns.items()), "region")
    values = (value if "->" in value else value.replace("id, i,", "id,") for _, value in columns.values())
    return fill_with_medium_files(table, ", ".join(values), scale, row_bytes=260)


EVENTS = Recipe("wide", _events)
