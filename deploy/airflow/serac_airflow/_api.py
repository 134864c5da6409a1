"""The forms of Serac's JSON API."""

from typing import Any, NamedTuple
from urllib.parse import quote

from serac_airflow.exceptions import SeracError

Json = dict[str, Any]


class Request(NamedTuple):
    method: str
    path: str
    fields: Json | None = None


def table_name(table: object) -> str:
    name = table.strip() if isinstance(table, str) else ""
    if name.count(".") < 2 or name.startswith("."):
        raise SeracError(f"{table!r} is not a table's name. Name one table, as catalog.namespace.table.")
    return name


def table_path(table: object, suffix: str = "") -> str:
    return f"tables/{quote(table_name(table), safe='')}{suffix}"


def word(value: str, prefix: str) -> str:
    """An enum's value as the command line has it: RUN_STATE_FAILED is failed."""
    return value.removeprefix(prefix).lower()


def describe(problem: Json) -> str:
    return f"{problem['message'].rstrip('.')}. {problem.get('remedy', '')}".strip()
