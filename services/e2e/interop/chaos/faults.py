"""The faults. Each strikes at a known moment, and returns only once it has seen its own effect."""

import json
import random
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from urllib.parse import urlsplit

from interop.chaos.daemon import Daemon
from interop.chaos.fleet import Service
from interop.chaos.journal import RUN_KEY, TASK_KEY, landed, serac_snapshot, updates
from interop.chaos.stage import Stage
from interop.chaos.storage import deletes_in_bulk
from interop.chaos.watch import log
from interop.harness.relay import Exchange, Reply
from interop.harness.serac import Json

Outage = Callable[[Daemon], AbstractContextManager[None]]
Moment = Callable[[Exchange], bool]

_TIMEOUT = {"error": {"code": 504, "type": "CommitStateUnknownException", "message": "the gateway timed out"}}
GATEWAY_TIMEOUT = Reply(504, {"Content-Type": "application/json"}, json.dumps(_TIMEOUT).encode())
LEAST_THROTTLED = 20


def writing_data(exchange: Exchange) -> bool:
    path = urlsplit(exchange.path).path
    return exchange.method == "PUT" and path.endswith(".parquet") and "_serac-trash" not in path


def purging(exchange: Exchange) -> bool:
    return exchange.reply is not None and deletes_in_bulk(exchange) and exchange.body.count(b"<Key>") > 3


def sending_commit(exchange: Exchange) -> bool:
    return exchange.reply is None and serac_snapshot(exchange) is not None


def commit_landed(exchange: Exchange) -> bool:
    return landed(exchange) and serac_snapshot(exchange) is not None


def expiry_landed(exchange: Exchange) -> bool:
    return landed(exchange) and any(update["action"] == "remove-snapshots" for update in updates(exchange))


def write_landed(exchange: Exchange) -> bool:
    """Of PyIceberg's, since Java's client often finds out by itself what became of a commit."""
    return landed(exchange) and exchange.caller == "writer" and exchange.path.endswith("/copy_on_write")


def scanning(scanner: Service, exchange: Exchange) -> bool:
    return exchange.caller == scanner.name and urlsplit(exchange.path).path.endswith(".avro")


@dataclass(frozen=True)
class Faults:
    stage: Stage
    dice: random.Random

    def play(self, overlapping: bool) -> None:
        """Plays every fault once, in the order that the dice give."""
        tracks = [list(track.items()) for track in self._tracks()]
        if not overlapping:
            tracks = [[fault for track in tracks for fault in track]]
        self.stage.watch.together([partial(_play_in_turn, self.dice.sample(each, len(each))) for each in tracks])

    def _tracks(self) -> list[dict[str, Callable[[], None]]]:
        """Faults on one kind of process share a track, so that one of its replicas is always left."""

        def one(kind: str) -> Service:
            return self.dice.choice(self.stage.fleet.of(kind))

        kill, pause = Daemon.killed, Daemon.paused
        return [
            {
                "kill an executor that is writing": partial(self.lose_executor, kill, writing_data),
                "kill an executor whose commit has landed": partial(self.lose_executor, kill, commit_landed),
                "kill an executor that is purging": partial(self.lose_executor, kill, purging),
                "pause an executor whose commit is on its way": self.overtake_executor,
                "hang up on a commit": partial(self.lose_reply, commit_landed, None),
                "time out a commit": partial(self.lose_reply, commit_landed, GATEWAY_TIMEOUT),
                "hang up on an expiry": partial(self.lose_reply, expiry_landed, None),
            },
            {
                "kill a scheduler": partial(self.lose_service, kill, one("scheduler")),
                "pause a scheduler": partial(self.lose_service, pause, one("scheduler")),
                "crash PostgreSQL": self.crash_database,
            },
            {
                "kill the NATS leader": partial(self.lose_nats_leader, kill),
                "pause the NATS leader": partial(self.lose_nats_leader, pause),
                "wipe NATS": self.wipe_nats,
            },
            {
                "kill a telemetry service": partial(self.lose_telemetry, kill, one("telemetry")),
                "pause a telemetry service": partial(self.lose_telemetry, pause, one("telemetry")),
                "time out a writer's commit": self.lose_writers_reply,
            },
            {
                "kill a scanner": partial(self.lose_service, kill, one("scanner")),
                "pause a scanner": partial(self.lose_service, pause, one("scanner")),
                "throttle S3": partial(self.throttle, random.Random(self.dice.random())),
            },
        ]

    def lose_executor(self, outage: Outage, moment: Moment) -> None:
        stage = self.stage
        earlier = stage.fleet.expired_leases()
        with stage.traps.catch(f"an executor {moment.__name__}", moment) as held:
            victim = stage.fleet.services[held.caller]
            with outage(victim):
                snapshot = serac_snapshot(held) if moment is commit_landed else None
                self._await_expiry(victim, earlier, snapshot["summary"][TASK_KEY] if snapshot else None)
        stage.watch.until(victim.name, victim.ready)

    def overtake_executor(self) -> None:
        """The request reaches the catalog only after its run has ended, and then its sender wakes up and carries on."""
        stage = self.stage
        earlier = stage.fleet.expired_leases()
        with stage.traps.catch("a commit request", sending_commit) as held:
            victim, summary = stage.fleet.services[held.caller], (serac_snapshot(held) or {})["summary"]
            with victim.paused():
                self._await_expiry(victim, earlier, summary[TASK_KEY])
                route = f"runs/{summary[RUN_KEY]}"
                stage.watch.until("the run to end", lambda: stage.fleet.call(route)["run"].get("endTime"))
        late = stage.watch.until("the catalog's answer", lambda: held.reply)
        assert late.status != 200, "a commit landed after its run had ended"

    def lose_service(self, outage: Outage, victim: Service) -> None:
        """A scanner goes in mid-scan, and a scheduler with a commit yet to be reported."""
        moment = partial(scanning, victim) if victim.kind == "scanner" else commit_landed
        with ExitStack() as down:
            with self.stage.traps.catch(f"the moment to strike {victim.name}", moment):
                down.enter_context(outage(victim))
            self.await_maintenance()
        self.stage.watch.until(victim.name, victim.ready)

    def lose_telemetry(self, outage: Outage, victim: Service) -> None:
        reporter = self.stage.reporter
        with outage(victim):
            enough = reporter.confirmed + 3  # one may have been answered already, and the next two take turns
            self.stage.watch.until(f"receipts without {victim.name}", lambda: reporter.confirmed >= enough)
        self.stage.watch.until(victim.name, victim.ready)

    def lose_nats_leader(self, outage: Outage) -> None:
        nats, watch = self.stage.nats, self.stage.watch
        with outage(watch.until("a NATS leader", nats.leader)):
            watch.until("another NATS leader", nats.leader)
            self.await_maintenance()
        watch.until("three replicas of the stream", nats.whole)

    def wipe_nats(self) -> None:
        nats, watch = self.stage.nats, self.stage.watch
        with self.stage.traps.catch("a task at work", writing_data):
            wiped = datetime.now(UTC)
            nats.wipe()
        stream = watch.until("three replicas of the stream", nats.whole)
        assert datetime.fromisoformat(stream["created"]) > wiped, "the stream outlived the wipe"
        self.await_maintenance()

    def crash_database(self) -> None:
        database, watch = self.stage.database, self.stage.watch
        recoveries = database.recoveries()
        with self.stage.traps.catch("a commit", commit_landed):
            database.stop(database.last_signal)
        assert self.stage.fleet.complaint("runs", "list"), "the scheduler did not miss its database"
        database.start()
        watch.until("PostgreSQL", database.ready)
        assert database.recoveries() == recoveries + 1
        self.await_maintenance()

    def lose_reply(self, moment: Moment, instead: Reply | None) -> None:
        with self.stage.traps.catch(f"the moment {moment.__name__}", moment) as held:
            held.reply = instead

    def lose_writers_reply(self) -> None:
        def unconfirmed() -> int:
            return sum(writer.tally["landed unconfirmed"] for writer in self.stage.writers)

        earlier = unconfirmed()
        self.lose_reply(write_landed, GATEWAY_TIMEOUT)
        self.stage.watch.until("the writer to find its commit", lambda: unconfirmed() > earlier)

    def throttle(self, dice: random.Random) -> None:
        with self.stage.storage.throttled(dice) as refused:

            def felt() -> bool:
                return len(refused) >= LEAST_THROTTLED and {"GET", "PUT"} <= {each.method for each in refused}

            self.stage.watch.until("reads and writes to be throttled", felt)
        self.await_maintenance()

    def await_maintenance(self) -> None:
        """Waits for a run to start and commit, which takes NATS, the database and every service but telemetry."""
        since, earlier = datetime.now(UTC), len(self.stage.journal.commits)

        def committed() -> bool:
            runs = {commit.run for commit in self.stage.journal.commits[earlier:]}
            return bool(runs and runs & self.stage.fleet.runs_since(since))

        self.stage.watch.until("a new run to commit", committed)

    def _await_expiry(self, executor: Daemon, earlier: list[Json], task: str | None) -> None:
        """The scheduler's own word that the executor held a task, or this very one, and lost it."""

        def lost(lease: Json) -> bool:
            return lease not in earlier and f":{executor.pid}" in lease["executor"] and task in (None, lease["task"])

        self.stage.watch.until(
            f"{executor.name} to lose a lease", lambda: any(map(lost, self.stage.fleet.expired_leases()))
        )


def _play_in_turn(faults: list[tuple[str, Callable[[], None]]]) -> None:
    for name, fault in faults:
        log.info("fault begins: %s", name)
        began = time.monotonic()
        fault()
        log.info("fault ends: %s", name)
        print(f"{time.monotonic() - began:5.1f}s {name}", flush=True)
