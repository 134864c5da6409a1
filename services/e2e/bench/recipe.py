"""How a table is made, and the key under which it is kept."""

import ast
import hashlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from interop.harness.table import Table

TABLES = Path(__file__).with_name("tables")


@dataclass(frozen=True)
class Recipe:
    name: str
    build: Callable[..., Table]
    """Takes a namespace, then the scale if the table has one, then a copy of each of the bases."""
    scaled: bool = True
    bases: tuple["Recipe", ...] = ()

    def key(self) -> str:
        """Changes with the code and constants that `build` uses, and with nothing else in their files."""
        parts = [*_ingredients(self.build), *(base.key() for base in self.bases)]
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def _ingredients(function: Callable[..., object]) -> Iterator[str]:
    definition = ast.parse(inspect.getsource(function)).body[0]
    assert isinstance(definition, ast.FunctionDef)
    statements = definition.body[1:] if function.__doc__ else definition.body
    yield from map(ast.unparse, statements)
    for node in (node for statement in statements for node in ast.walk(statement)):
        if isinstance(node, ast.Attribute) and (java := TABLES / f"{node.attr}.java").exists():
            yield java.read_text()
        elif isinstance(node, ast.Name):
            value = function.__globals__.get(node.id)
            if inspect.isfunction(value) and Path(inspect.getfile(value)).parent == TABLES:
                yield from _ingredients(value)
            elif isinstance(value, str | int | float | tuple | dict):
                yield repr(value)
