"""Serac maintains a table on each object store, which PyIceberg wrote and reads with pyarrow's own clients."""

import json
import os
import subprocess
from uuid import uuid4

import pyarrow as pa
import pytest
from pyarrow.fs import FileSelector, FileType
from pyiceberg.catalog import load_catalog

from interop.harness.clouds import azure, gcs
from interop.harness.deletion import A_DAY_OLD, AT_ONCE, DOWN_TO_ONE, NO_EXTRAS
from interop.harness.s3 import BUCKET
from interop.harness.serac import ROOT, Serac, run_flags
from interop.harness.store import AGE_HOURS

SCHEMA = pa.schema({"id": pa.int64(), "kind": pa.string(), "noise": pa.binary()})
KINDS = ("a:b c", "plain")


@pytest.fixture(scope="module")
def stores(s3_store, tmp_path_factory):
    with gcs(tmp_path_factory.mktemp("gcs")) as google, azure(tmp_path_factory.mktemp("azure")) as microsoft:
        yield {"s3": s3_store, "gs": google, "abfs": microsoft}


def test_each_emulator_passes_the_conformance_suite(stores):
    endpoints = {
        "TEST_S3_URL": stores["s3"]["s3.endpoint"],
        "TEST_GCS_URL": stores["gs"]["gcs.service.host"],
        "TEST_AZURE_URL": f"http://{stores['abfs']['adls.blob-storage-authority']}",
    }
    command = ["go", "test", "-count=1", "-vet=off", "-tags=interop", "./services/internal/lake/storage/route"]
    subprocess.run(command, cwd=ROOT, env={**os.environ, **endpoints}, check=True)


def stored(table):
    scheme, _, path = table.location().partition("://")
    listing = table.io.fs_by_scheme(scheme, BUCKET).get_file_info(FileSelector(path, recursive=True))
    return {f"{scheme}://{each.path}" for each in listing if each.type == FileType.File}


def needed(table):
    snapshot = table.current_snapshot()
    return {
        table.metadata_location,
        snapshot.manifest_list,
        *(logged.metadata_file for logged in table.metadata.metadata_log),
        *(manifest.manifest_path for manifest in snapshot.manifests(table.io)),
        *(task.file.file_path for task in table.scan().plan_files()),
        *(file.statistics_path for file in (*table.metadata.statistics, *table.metadata.partition_statistics)),
    }


@pytest.mark.parametrize("scheme", ["s3", "gs", "abfs"])
def test_compaction_expiry_and_sweep_leave_the_same_rows_and_only_their_files(stores, scheme, tmp_path):
    properties = {
        "type": "sql",
        "uri": f"sqlite:///{tmp_path}/catalog.db",
        "warehouse": f"{scheme}://{BUCKET}/{uuid4().hex}",
        "py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO",
        **stores[scheme],
    }
    (tmp_path / "serac.yaml").write_text(json.dumps({"catalog": {"lake": properties}}))
    serac = Serac(tmp_path / "serac.yaml", tmp_path / "state")
    catalog = load_catalog("lake", **properties)
    catalog.create_namespace("db")
    table = catalog.create_table("db.events", SCHEMA)
    table.update_spec().add_identity("kind").commit()
    written = []
    for start in range(0, 600, 100):
        # One partition comes to more than a part of an upload.
        rows = [
            {"id": i, "kind": KINDS[i % 2], "noise": os.urandom(30_000 if i % 2 else 3)}
            for i in range(start, start + 100)
        ]
        table.append(pa.Table.from_pylist(rows, SCHEMA))
        written += rows
    orphan = f"{table.location()}/data/kind=a%3Ab+c/left over.parquet"
    with table.io.new_output(orphan).create() as stream:
        stream.write(b"orphan")

    def run(who, only, settings):
        who("run", "lake.db.events", "--allow-delete", *run_flags(settings, only))
        table.refresh()

    run(serac, "compact", {"compact.verify": "full"})
    assert len(list(table.scan().plan_files())) == len(KINDS)

    run(serac, "expire", {**AT_ONCE, **DOWN_TO_ONE, **NO_EXTRAS})
    assert stored(table) == needed(table) | {orphan}

    run(serac.later(AGE_HOURS), "orphans", {**A_DAY_OLD, "delete.delay": "0s"})
    assert stored(table) == needed(table) | {orphan.replace("/data/", "/_serac-trash/data/")}

    serac("check", "lake.db.events", "--deep")
    assert table.scan().to_arrow().sort_by("id").to_pylist() == written
    assert table.scan(row_filter="kind = 'a:b c' AND id < 10").to_arrow().sort_by("id").to_pylist() == written[:10:2]
