"""Airflow runs each DAG in this process, as `airflow dags test` does, against one `serac up` that asks for tokens."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

HERE = Path(__file__).parent
HOME = Path(tempfile.mkdtemp(prefix="serac-airflow-"))
BUNDLE = "airflow.dag_processing.bundles.local.LocalDagBundle"

# Airflow and PyIceberg read their settings as they are imported. None of the developer's own may reach them.
for name in [name for name in os.environ if name.startswith(("AIRFLOW", "PYICEBERG", "SERAC_", "OTEL_"))]:
    del os.environ[name]
os.environ.update(
    AIRFLOW_HOME=str(HOME / "airflow"),
    AIRFLOW__CORE__LOAD_EXAMPLES="false",
    AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT="0",
    AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST=json.dumps(
        [
            {"name": path.name, "classpath": BUNDLE, "kwargs": {"path": str(path)}}
            for path in (HERE / "dags", HERE.parent / "examples")
        ]
    ),
    AIRFLOW__METRICS__STATSD_ON="false",
    AIRFLOW__METRICS__OTEL_ON="false",
    AIRFLOW__TRACES__OTEL_ON="false",
    AIRFLOW__SENTRY__SENTRY_ON="false",
    AIRFLOW__CORE__HOSTNAME_CALLABLE="socket.gethostname",  # The default asks DNS.
    PYICEBERG_HOME=str(HOME),
    PYICEBERG_CATALOG__LAKE__URI=f"sqlite:///{HOME}/catalog.db",
    PYICEBERG_CATALOG__LAKE__WAREHOUSE=f"file://{HOME}/warehouse",
)

from lake import TOKENS, Lake, Namespace  # noqa: E402


@pytest.fixture(scope="session")
def lake(request):
    with Lake(HOME) as running:
        for name in TOKENS:
            os.environ[f"AIRFLOW_CONN_SERAC_{name.upper()}"] = running.connection(name)
        yield running
    if not request.session.testsfailed:
        shutil.rmtree(HOME)


@pytest.fixture
def namespace(lake, request):
    return Namespace(lake, re.sub(r"\W+", "_", request.node.name).lower())


@pytest.fixture(scope="session")
def _database():
    subprocess.run([sys.executable, "-m", "airflow", "db", "migrate"], check=True, capture_output=True)


@pytest.fixture
def airflow(_database, lake, monkeypatch, capfd):
    from runner import Airflow

    with ThreadPoolExecutor() as threads:
        running = Airflow(monkeypatch, threads)
        yield running
    output = "".join(capfd.readouterr())
    print(output)
    for token in TOKENS.values():
        assert token not in output + repr(running.deferrals)
