"""Compaction keeps up with a writer that upserts every second, and loses none of its changes."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

KEYS = 20_000
UPSERTS = 15
COMPACTIONS = 3
MAX_UPSERTS = 100
MAX_ATTEMPTS = 10
SETTLED_FILES = 10  # fewer than five data files, and fewer than five delete files


def upsert_by_position(table, keys, version):
    source = f"SELECT explode(array({', '.join(map(str, keys))})) AS id, {version} AS version"
    table.sql(f"""MERGE INTO {table} t USING ({source}) s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")


def upsert_by_equality(table, keys, version):
    rows = [{"id": key, "version": version} for key in keys]
    table.delta(insert=rows, delete=rows)


class Writer:
    def __init__(self, table, upsert):
        self.table, self.upsert = table, upsert
        self.model = dict.fromkeys(range(KEYS), 0)
        self.commits = self.redone = 0
        self.stop = threading.Event()

    def run(self):
        choose = random.Random(1).sample
        while self.commits < MAX_UPSERTS and not self.stop.is_set():
            next_tick = time.monotonic() + 1
            self.commit(choose(range(KEYS + 500), 50))
            self.stop.wait(next_tick - time.monotonic())

    def commit(self, keys):
        for _ in range(MAX_ATTEMPTS):
            try:
                self.upsert(self.table, keys, self.commits + 1)
            except Exception as error:
                # Spark fails a MERGE whose input files were rewritten meanwhile, and leaves the retry to its user.
                if "ValidationException" not in str(error):
                    raise
                self.redone += 1
            else:
                self.commits += 1
                self.model.update(dict.fromkeys(keys, self.commits))
                return
        raise AssertionError(f"the writer lost to compaction {MAX_ATTEMPTS} times in a row")


@pytest.mark.parametrize(
    ("upsert", "version"),
    [(upsert_by_position, 2), (upsert_by_position, 3), (upsert_by_equality, 2)],
    ids=["position deletes", "deletion vectors", "equality deletes"],
)
def test_compaction_keeps_up_with_upserts(disk, upsert, version):
    table = disk.create("id bigint, version int", version=version)
    table.insert("id, 0", range(KEYS), files=10)
    writer = Writer(table, upsert)
    compactions = 0

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(writer.run)
        try:
            while not writing.done() and (writer.commits < UPSERTS or compactions < COMPACTIONS):
                compactions += run_and_check_file_count(table)
        finally:
            writer.stop.set()
        writing.result()

    print(
        f"{writer.commits} upserts, {writer.redone} redone, {compactions} compactions, {len(table.files())} files left"
    )
    assert compactions >= COMPACTIONS
    assert sorted(tuple(row) for row in table.sql(f"SELECT id, version FROM {table}")) == sorted(writer.model.items())


def run_and_check_file_count(table):
    """Holds the table to a settled size, plus what was written during the run. Returns whether a compaction landed."""
    start = table.java().currentSnapshot().sequenceNumber()
    run = table.run()
    java = table.java()
    during = [snapshot for snapshot in java.snapshots() if snapshot.sequenceNumber() > start]
    written = sum(file_count(snapshot, "added") for snapshot in during if snapshot.operation() != "replace")
    assert file_count(java.currentSnapshot(), "total") <= SETTLED_FILES + written, run
    return any(step["step"] == "STEP_COMPACT" and step.get("snapshotIds") for step in run["steps"])


def file_count(snapshot, prefix):
    return sum(int(snapshot.summary().getOrDefault(f"{prefix}-{kind}-files", "0")) for kind in ("data", "delete"))
