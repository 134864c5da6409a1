"""Tables in MySQL, Glue and a Hive Metastore: other engines write, Serac maintains, and they read and write on."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pytest
from hive_metastore.ttypes import EnvironmentContext

from interop.harness.checks import maintain, same_in_pyiceberg, same_in_spark
from interop.harness.deletion import NO_EXTRAS, expire
from interop.harness.glue import glue_catalog, moto, shipped_actions
from interop.harness.hive import emptied, hive_catalog, metastore, thrift
from interop.harness.mysql import mysql, mysql_catalog
from interop.harness.serac import ROOT

KEEP_STATISTICS = EnvironmentContext({"DO_NOT_UPDATE_STATS": "true"})
POINTERS = ("metadata_location", "previous_metadata_location")


@pytest.fixture(scope="module")
def mysql_server(tmp_path_factory):
    with mysql(tmp_path_factory.mktemp("mysql")) as server:
        yield server


@pytest.fixture(scope="module")
def aws(tmp_path_factory):
    with moto(tmp_path_factory.mktemp("moto")) as server:
        yield server


@pytest.fixture(scope="session")
def shared_metastore(spark, tmp_path_factory):
    with metastore(spark, tmp_path_factory.mktemp("hive")) as uri:
        yield uri


@pytest.fixture
def hive_uri(shared_metastore):
    with emptied(shared_metastore):
        yield shared_metastore


@pytest.fixture
def in_mysql(namespace_in, spark, mysql_server, tmp_path):
    return namespace_in(mysql_catalog(spark, f"mysql{uuid4().hex[:8]}", tmp_path, mysql_server))


@pytest.fixture
def in_glue(namespace_in, spark, aws, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with glue_catalog(spark, f"glue{uuid4().hex[:8]}", tmp_path, aws) as catalog:
        yield namespace_in(catalog)


@pytest.fixture
def in_hive(namespace_in, spark, hive_uri):
    return namespace_in(hive_catalog(spark, f"hive{uuid4().hex[:8]}", hive_uri))


def append(table, ids):
    table.pyiceberg().append(pa.table({"id": pa.array(ids, pa.int64())}))


def small_files(namespace, properties=None):
    table = namespace.create("id bigint COMMENT 'The key'", properties={"comment": "Clicks", **(properties or {})})
    table.insert("id", range(100), files=6)
    return table


def configured(table, properties):
    """The table, as a Serac with these properties of the catalog reaches it."""
    replace(table.catalog, properties=properties).write_config(table.serac.config)
    return table


@pytest.mark.parametrize("kind", ["in_mysql", "in_glue", "in_hive"])
def test_engines_read_and_write_on(kind, request):
    table = small_files(request.getfixturevalue(kind))
    append(table, range(100, 110))
    table.sql(f"DELETE FROM {table} WHERE id % 10 = 0")
    assert table.delete_files()
    (old_file, *_) = table.data_files()

    with same_in_spark(table, "id > 95"), same_in_pyiceberg(table, "id > 95"):
        maintain(table)
        expire(table, NO_EXTRAS)

    assert (len(table.files()), len(table.snapshots())) == (1, 1)
    assert not Path(old_file.path).exists()
    table.insert("id", range(200, 201))
    append(table, [201])
    assert table.values("id") == [*(i for i in range(110) if i % 10), 200, 201]


def test_glue_entry_keeps_all_but_its_pointer(in_glue, aws):
    table, glue = small_files(in_glue), aws.client("glue")

    def entry():
        found = glue.get_table(DatabaseName=in_glue.name, Name="t")["Table"]
        return {key: found[key] for key in found.keys() & glue.meta.service_model.shape_for("TableInput").members}

    before = {**entry(), "Owner": "growth", "Retention": 7}
    before["Parameters"]["classification"] = "parquet"
    glue.update_table(DatabaseName=in_glue.name, TableInput=before)
    for name, kind in {"a_view": "VIRTUAL_VIEW", "a_hive_table": "EXTERNAL_TABLE"}.items():
        glue.create_table(DatabaseName=in_glue.name, TableInput={"Name": name, "TableType": kind})

    table.run(only="compact")

    after = entry()
    assert after["Parameters"]["previous_metadata_location"] == before["Parameters"]["metadata_location"]
    for key in POINTERS:
        before["Parameters"][key] = after["Parameters"][key]
    assert after == before
    assert (after["Description"], after["StorageDescriptor"]["Columns"][0]["Comment"]) == ("Clicks", "The key")
    assert list(table.serac.tables(f"{in_glue}.*")) == [str(table)]


def test_glue_role_needs_the_shipped_policy(in_glue, aws):
    table = small_files(in_glue)
    reader, maintainer = (aws.role(service, shipped_actions(service)) for service in ("scanner", "executor"))

    with aws.checking_callers():
        refused = configured(table, {**table.catalog.properties, **reader}).serac.attempt("run", str(table))
    assert "glue:UpdateTable" in refused.stdout + refused.stderr
    assert len(table.data_files()) == 6

    with aws.checking_callers():
        configured(table, {**table.catalog.properties, **maintainer}).run()
    assert len(table.data_files()) == 1


def test_hive_entry_ends_as_java_would_leave_it(in_hive, hive_uri):
    table = small_files(in_hive)

    def entry():
        with thrift(hive_uri) as client:
            return client.get_table(in_hive.name, "t")

    before = entry()
    before.owner, before.retention = "growth", 7
    before.parameters["steward"] = "雪"
    before.sd.parameters["foreign"] = "kept"
    with thrift(hive_uri) as client:
        client.alter_table_with_environment_context(in_hive.name, "t", before, KEEP_STATISTICS)
    before = entry()

    table.run(only="compact")

    after = entry()
    assert after.parameters["previous_metadata_location"] == before.parameters["metadata_location"]
    assert (before.parameters["numFiles"], after.parameters["numFiles"]) == ("6", "1")
    before.parameters = after.parameters
    assert after == before

    table.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('touched' = 'by Java')")  # Java derives every parameter anew
    ours, javas = after.parameters, entry().parameters
    for parameters in (ours, javas):
        parameters["current-snapshot-summary"] = json.loads(parameters["current-snapshot-summary"])
    assert {key for key in ours.keys() | javas.keys() if ours.get(key) != javas.get(key)} == {"touched", *POINTERS}
    assert ours["steward"] == "雪"


@pytest.mark.parametrize("locks", ["true", "false"])
def test_hive_writer_loses_no_commit(in_hive, locks):
    table = small_files(in_hive, {"engine.hive.lock-enabled": locks, "commit.retry.num-retries": 30})
    written, done = list(range(100)), threading.Event()

    def write():
        while not done.wait(0.1):
            table.delta(insert=[{"id": len(written)}])
            written.append(len(written))

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            for _ in range(3):
                table.run({"compact.rewrite-all": "true"}, only="compact")
        finally:
            done.set()
        writer.result()

    operations = [row[0] for row in table.sql(f"SELECT operation FROM {table}.snapshots ORDER BY committed_at")]
    assert "replace append" in " ".join(operations)
    assert table.values("id") == written


def test_go_clients_conform(mysql_server, hive_uri):
    """Runs the Go tests that need these servers, with PyIceberg as their other writer."""
    mysql_server.execute("CREATE DATABASE conformance")
    environment = {
        "TEST_PYTHON": sys.executable,
        "TEST_HIVE_URI": hive_uri,
        "TEST_MYSQL_URI": mysql_server.uri("conformance"),
        "TEST_MYSQL_CERTIFICATES": str(mysql_server.data),
    }
    command = ["go", "test", "-count=1", "-tags=interop", "-run=OnMySQL|OnHive", "./services/internal/lake"]
    done = subprocess.run(command, cwd=ROOT, env={**os.environ, **environment}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "no tests to run" not in done.stdout
