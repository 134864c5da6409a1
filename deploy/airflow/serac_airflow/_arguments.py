"""From a task's arguments, as people write them and as Jinja renders them, to the API's fields."""

import ast
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import timedelta

from airflow.providers.common.compat.sdk import AirflowFailException

_STEPS = ("expire", "orphans", "compact", "deletes", "manifests", "stats", "purge")


def listed(value: object) -> list[object]:
    """The items of a list, or the value alone."""
    value = _unrendered(value)
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def steps_of(steps: object) -> list[str]:
    names = [name.strip().lower() for item in listed(steps or ()) for name in str(item).split(",")]
    if unknown := [name for name in names if name and name not in _STEPS]:
        raise AirflowFailException(f"There is no step {unknown[0]!r}. The steps are {', '.join(_STEPS)}.")
    return [f"STEP_{name.upper()}" for name in _STEPS if name in names]


def overrides_of(settings: object, prefix: str = "") -> dict[str, str]:
    """Keys may be nested, as in a policy's file. One whose value is None is left to the policy."""
    mapping = _unrendered(settings or {})
    if not isinstance(mapping, Mapping):
        raise AirflowFailException(f"settings is {settings!r}. Give a mapping, such as {{'expire.older-than': '5d'}}.")
    overrides: dict[str, str] = {}
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            overrides |= overrides_of(value, f"{prefix}{key}.")
        elif value is not None:
            overrides[f"{prefix}{key}"] = _text(value)
    return overrides


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.0f}s"
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _unrendered(value: object) -> object:
    """Unless a DAG asks for native objects, a template gives a list or a mapping as Python's text for it, or JSON."""
    if isinstance(value, str) and value.strip().startswith(("[", "(", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return parse(value.strip())
    return value
