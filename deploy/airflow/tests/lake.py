"""A Serac server, and tables that PyIceberg writes and reads."""

import json
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pyiceberg.table
from pyiceberg.catalog import load_catalog

from interop.harness.process import HOST, free_ports, wait_until
from interop.harness.serac import Json, Serac

TOKENS = {name: secrets.token_hex(32) for name in ("default", "viewer")}
ROLES = {"default": "operator", "viewer": "viewer"}
SCHEMA = pyarrow.schema([("id", pyarrow.int64()), ("page", pyarrow.string())])


class Lake:
    def __init__(self, home: Path) -> None:
        self.home, (self.port,) = home, free_ports(1)
        self.catalog = load_catalog("lake")
        config = {
            "catalog": {"lake": self.catalog.properties},
            "auth": {"tokens": [{"name": name, "token": TOKENS[name], "roles": ROLES[name]} for name in TOKENS]},
            # So only a notice, a refresh or a run has a table scanned.
            "scan": {"interval": "1h"},
            "switches": {"delete": True},
        }
        (home / "serac.yaml").write_text(json.dumps(config))
        self.serac = Serac(home / "serac.yaml", home / "state")
        self._server = ExitStack()

    def __enter__(self) -> "Lake":
        self._server.enter_context(self.serac.up(self.port))
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    @contextmanager
    def down(self) -> Iterator[None]:
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    @contextmanager
    def commits_held(self) -> Iterator[None]:
        """Meanwhile a run can read and rewrite, but not end."""
        with closing(sqlite3.connect(self.home / "catalog.db", check_same_thread=False)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield

    def connection(self, token: str = "default", **fields: object) -> str:
        return json.dumps({"conn_type": "serac", "host": f"{HOST}:{self.port}", "password": TOKENS[token], **fields})


class Namespace:
    def __init__(self, lake: Lake, name: str) -> None:
        self.lake, self.name, self._name = lake, f"lake.{name}", name
        lake.catalog.create_namespace(name)

    def table(self, name: str = "clicks", files: int = 6) -> "Table":
        self.lake.catalog.create_table((self._name, name), SCHEMA)
        table = Table(self.lake, (self._name, name))
        for _ in range(files):
            table.append()
        return table

    def policy(self, **keys: object) -> None:
        file = self.lake.home / f"{self._name}.yaml"
        file.write_text(json.dumps([{"match": self.name, **keys}]))
        self.lake.serac("policy", "apply", str(file))


class Table:
    def __init__(self, lake: Lake, identifier: tuple[str, str]) -> None:
        self.lake, self.identifier, self.name = lake, identifier, ".".join(("lake", *identifier))
        self.written: list[Json] = []

    def load(self) -> pyiceberg.table.Table:
        return self.lake.catalog.load_table(self.identifier)

    def batch(self) -> pyarrow.Table:
        """New rows, which the table is from now on expected to have."""
        rows = [{"id": len(self.written) + i, "page": f"/página/{i}" if i else None} for i in range(5)]
        self.written += rows
        return pyarrow.Table.from_pylist(rows, SCHEMA)

    def batch_file(self) -> str:
        path = self.lake.home / f"{secrets.token_hex(8)}.parquet"
        pyarrow.parquet.write_table(self.batch(), path)
        return str(path)

    def append(self) -> str:
        self.load().append(self.batch())
        return self.head()

    def rows(self) -> list[Json]:
        return list(self.load().scan().to_arrow().sort_by("id").to_pylist())

    def files(self) -> int:
        return len(list(self.load().scan().plan_files()))

    def head(self) -> str:
        return str(self.load().metadata.current_snapshot_id)

    def history(self) -> list[str]:
        """The snapshots that have been main's head, the oldest first."""
        return [str(entry.snapshot_id) for entry in self.load().history()]

    def runs(self) -> list[Json]:
        """The oldest first."""
        return list(reversed(self.lake.serac("runs", "list", self.name).get("runs", [])))

    def states(self) -> list[str]:
        return [run["state"].removeprefix("RUN_STATE_").lower() for run in self.runs()]

    def awaiting_run(self) -> str:
        wait_until(lambda: "awaiting_approval" in self.states(), "a plan that awaits approval")
        return str(self.runs()[-1]["id"])
