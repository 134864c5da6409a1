"""Records each snapshot of Serac's as the catalog accepts it, and judges it before it can expire."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Self

from interop.chaos.traps import Traps
from interop.chaos.watch import log
from interop.harness.relay import Exchange
from interop.harness.serac import Json

TASK_KEY = "serac.task-id"
RUN_KEY = "serac.run-id"

Read = Callable[[str, int], list[str]]
"""Gives the rows of a snapshot, from the location of a metadata file and the snapshot's id."""


@dataclass(frozen=True)
class Commit:
    table: str
    snapshot: int
    task: str
    run: str
    change: Future[str]
    """How the snapshot's rows differ from its parent's."""


class Journal:
    def __init__(self, catalog: str, traps: Traps, read: Read) -> None:
        self.commits: list[Commit] = []
        self._catalog, self._traps, self._read = catalog, traps, read
        self._judge = ThreadPoolExecutor()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._judge.shutdown(cancel_futures=True)

    def serve(self, exchange: Exchange) -> None:
        self._traps.cross(exchange)
        exchange.reply = exchange.ask(self._catalog)
        if actions := [update["action"] for update in updates(exchange)]:
            log.debug("%s: %s %s: %d", exchange.caller, exchange.path, actions, exchange.reply.status)
        if landed(exchange) and (snapshot := serac_snapshot(exchange)):
            metadata = json.loads(exchange.reply.body)["metadata-location"]
            summary, change = snapshot["summary"], self._judge.submit(self._compare, metadata, snapshot)
            table = exchange.path.rpartition("/")[2]
            self.commits.append(Commit(table, snapshot["snapshot-id"], summary[TASK_KEY], summary[RUN_KEY], change))
            log.debug("%s: snapshot %d of %s: %s", exchange.caller, snapshot["snapshot-id"], table, summary)
            wait([change])  # or a slow judge would fall ever further behind
        self._traps.cross(exchange)

    def await_verdicts(self, paths: str) -> None:
        """Returns once the snapshots so far have been judged, of each table that the paths lie in."""
        wait([commit.change for commit in self.commits if f"/{commit.table}/" in paths])

    def _compare(self, metadata: str, snapshot: Json) -> str:
        parent, child = (self._read(metadata, snapshot[key]) for key in ("parent-snapshot-id", "snapshot-id"))
        return difference(parent, child)


def updates(exchange: Exchange) -> list[Json]:
    return (
        json.loads(exchange.body).get("updates", []) if exchange.method == "POST" and exchange.body[:1] == b"{" else []
    )


def landed(exchange: Exchange) -> bool:
    return exchange.reply is not None and exchange.reply.status == 200 and bool(updates(exchange))


def serac_snapshot(exchange: Exchange) -> Json | None:
    """The snapshot that the request adds. One from an executor counts whatever it says, and must name its task."""
    added = (update["snapshot"] for update in updates(exchange) if update["action"] == "add-snapshot")
    return next(added, None) if exchange.caller.startswith("executor") else None


def difference(expected: Iterable[str], found: Iterable[str]) -> str:
    """Is empty if both have the same rows, each as many times."""
    before, after = Counter(expected), Counter(found)
    lost, gained = sorted((before - after).elements()), sorted((after - before).elements())
    return f"lost {len(lost)} rows {lost[:3]}, and gained {len(gained)} {gained[:3]}" if lost or gained else ""
