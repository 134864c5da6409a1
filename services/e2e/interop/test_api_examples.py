"""The examples of docs/api.md, as they stand there, against a server that wants a token."""

import os
import re
import secrets
import signal
import subprocess
import sys

import pyarrow as pa
import pytest
import yaml
from pyiceberg.catalog.sql import SqlCatalog

from interop.harness.process import HOST, answers, free_ports, server
from interop.harness.serac import HANG_SECONDS, ROOT, Serac

PROGRAMS = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable], "go": ["go", "run"]}
FILES = {"readings": 10, "sites": 1}


def example(client):
    page = (ROOT / "docs/api.md").read_text()
    return re.search(rf"^### {client}\n.*?^```(\w+)\n(.*?)^```", page, re.M | re.S).groups()


@pytest.fixture
def catalog(tmp_path):
    catalog = SqlCatalog("demo", uri=f"sqlite:///{tmp_path}/catalog.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("sensors")
    for name, files in FILES.items():
        table = catalog.create_table(("sensors", name), pa.schema({"id": pa.int64()}))
        for number in range(files):
            table.append(pa.table({"id": [number]}))
    return catalog


@pytest.fixture
def try_out(catalog, tmp_path):
    """Runs an example with an operator's token, on ports of this test's own."""
    token, (http, grpc) = secrets.token_hex(32), free_ports(2)
    config = {
        "catalog": {"demo": {"uri": catalog.properties["uri"]}},
        "auth": {"tokens": [{"name": "reader", "token": token, "roles": "operator"}]},
    }
    (tmp_path / "serac.yaml").write_text(yaml.safe_dump(config))
    serac = Serac(tmp_path / "serac.yaml", tmp_path / "state")

    def run(language, text):
        script = tmp_path / f"example.{language}"
        script.write_text(text.replace(":8470", f":{http}").replace(":8471", f":{grpc}"))
        path = os.pathsep.join([f"{os.environ['CLIENTS_PREFIX']}/bin", os.environ["PATH"]])
        environment = {**os.environ, "PATH": path, "SERAC_TOKEN": token, "no_proxy": HOST}
        command = [*PROGRAMS[language], script]
        return subprocess.check_output(command, cwd=ROOT, env=environment, text=True, timeout=HANG_SECONDS)

    command = serac.command("up", f"--grpc={HOST}:{grpc}", f"--http={HOST}:{http}")
    with server(command, tmp_path, lambda: answers(f"http://{HOST}:{http}/healthz"), signal.SIGINT):
        serac("tables")  # returns once every table has been scanned
        yield run


@pytest.mark.parametrize("client", ["curl", "grpcurl", "Python", "Go"])
def test_an_example_finds_the_unhealthy_table_and_sees_its_run_to_the_end(client, catalog, try_out):
    printed = try_out(*example(client)).split()

    assert [word for word in printed if not word.startswith("RUN_STATE_")] == ["demo.sensors.readings"]
    assert printed[-1] == "RUN_STATE_SUCCEEDED"
    scan = catalog.load_table("sensors.readings").scan()
    assert len(list(scan.plan_files())) == 1
    assert sorted(scan.to_arrow()["id"].to_pylist()) == list(range(FILES["readings"]))
