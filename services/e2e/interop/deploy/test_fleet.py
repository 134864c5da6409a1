"""The real services, started from what the chart installed, and watched by a real Prometheus."""

import base64
import binascii
import json
import re
import socket
import ssl
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from pyiceberg.catalog import load_catalog

from interop.deploy.lake import NAMESPACE, is_compacted, neglect
from interop.deploy.node import await_health, node
from interop.deploy.programs import CHART, SERVICES, nats
from interop.deploy.prometheus import documented, family, prometheus, selectors
from interop.harness.process import HOST, wait_until
from interop.harness.serac import Serac
from interop.harness.tls import self_signed

TABLES = ("ferries", "tankers", "wrecks")
ALERTS = [
    rule
    for group in yaml.safe_load((CHART / "monitoring/alerts.yaml").read_text())["groups"]
    for rule in group["rules"]
]
DASHBOARD = json.loads((CHART / "monitoring/dashboard.json").read_text())
TARGET_LABELS = {"__name__", "fleet", "job", "instance"}
# Besides the documented labels of Serac's own metrics. Each is fixed by the build or by the configuration.
RUNTIME_LABELS = {
    "le",
    "quantile",
    "version",
    "rpc_method",
    "rpc_system_name",
    "rpc_response_status_code",
    "error_type",
}


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    home = tmp_path_factory.mktemp("lake")
    catalog = load_catalog("lake", uri=f"sqlite:///{home}/catalog.db", warehouse=f"file://{home}")
    for name in TABLES:
        neglect(catalog, name)
    return catalog


@pytest.fixture(scope="module")
def fleet(kubernetes, new_database, lake, tmp_path_factory):
    """A fleet that has done a little of everything, so that each of its metrics has a series."""
    namespace, home = kubernetes.namespace(), tmp_path_factory.mktemp("nats")
    namespace.put_secret("nats-tls", self_signed(home))
    secure = ("--tlsverify", "--tlscert=tls.crt", "--tlskey=tls.key", "--tlscacert=tls.crt")
    logs = tmp_path_factory.mktemp("logs")
    (logs / "torn.json.gz").write_bytes(b"\x1f\x8b not gzip")
    with ExitStack() as stack:
        bus = stack.enter_context(nats(home, *secure, "--user=serac", "--pass=a $ecret: with # marks"))
        receiver = stack.enter_context(HTTPServer((HOST, 0), Receiver))
        Thread(target=receiver.serve_forever).start()
        stack.callback(receiver.shutdown)
        reader = {"secretEnv": {"CATALOG_URI": lake.properties["uri"]}}
        values = {
            "config": {
                "webhooks": [{"url": "${HOOK}", "events": ["run.*"]}],
                "telemetry": {"sources": [{"location": str(logs)}]},
            },
            "database": {"url": new_database("made")},
            "nats": {"url": f"tls://{bus}"},
            "scheduler": {"secretEnv": {"HOOK": f"http://{HOST}:{receiver.server_port}/events"}},
            "scanner": reader,
            "executor": reader,
        }
        namespace.install("made", values)
        running = stack.enter_context(node(namespace, tmp_path_factory.mktemp("node")))
        watcher = stack.enter_context(prometheus(running, tmp_path_factory.mktemp("prometheus")))
        client = running.client(namespace.secret("serac-auth")["admin-token"], namespace.secret("serac-tls")["ca.crt"])
        await_health(client, len(TABLES))
        runs = [client("run", f"lake.{NAMESPACE}.{name}")["runs"][0] for name in TABLES[:2]]
        query = {"engine": "trino", "queryId": "voyage", "sql": f"SELECT * FROM lake.{NAMESPACE}.ferries WHERE id = 1"}
        (home / "queries.jsonl").write_text(json.dumps(query) + "\n")
        client("telemetry", "import", str(home / "queries.jsonl"))
        for metric in documented():
            wait_until(lambda metric=metric: watcher.series(f'{{__name__=~"{metric}(_count)?"}}'), metric)
        wait_until(lambda: len(watcher.series("up == 1")) == len(running.pods), "a scrape of every pod")
        yield SimpleNamespace(node=running, namespace=namespace, client=client, prometheus=watcher, runs=runs)


def test_every_pod_passes_its_probes(fleet):
    assert sorted(pod.container["name"] for pod in fleet.node.pods) == sorted([*SERVICES, "scheduler", "executor"])
    for pod in fleet.node.pods:
        assert all(pod.passes(probe) for probe in ("startupProbe", "readinessProbe", "livenessProbe"))


def test_each_pool_compacts_its_table(fleet, lake):
    assert is_compacted(lake, "ferries")
    assert is_compacted(lake, "tankers")
    worked = 'count by (instance) (serac_task_duration_seconds_count{job="serac-executor"})'
    wait_until(lambda: len(fleet.prometheus.series(worked)) == 2, "a task on each executor")


def test_doctor_needs_no_flags_in_an_executors_pod(fleet):
    (pod,) = fleet.node.selected({"serac/pool": "default"})

    report = Serac(None, pod.home / "state", fleet.node.environment(pod))("doctor")

    assert "lake" in str(report)
    assert "nats" in str(report)


def test_a_bare_off_in_the_values_turns_a_table_off(fleet):
    refused = fleet.client.attempt("run", f"lake.{NAMESPACE}.wrecks")

    assert refused.returncode != 0
    assert "off" in refused.stderr + refused.stdout


def test_the_api_refuses_a_wrong_token(fleet):
    stranger = fleet.node.client("x" * 48, fleet.namespace.secret("serac-tls")["ca.crt"])

    with pytest.raises(RuntimeError, match="token"):
        stranger("tables")


def test_each_service_has_a_certificate_for_the_name_that_the_others_call(fleet):
    trust = ssl.create_default_context(cadata=fleet.namespace.secret("serac-tls")["ca.crt"])
    trust.set_alpn_protocols(["h2"])
    variables = fleet.node.variables(fleet.node.pods[0])

    for service in ("SCHEDULER", "SCANNER", "TELEMETRY"):
        name, port = variables[f"SERAC_{service}_ADDRESS"].split(":")
        _, real_port = fleet.node.endpoints(name.split(".")[0], int(port))[0].split(":")
        with (
            socket.create_connection((HOST, real_port)) as plain,
            trust.wrap_socket(plain, server_hostname=name) as tls,
        ):
            assert ("DNS", name) in tls.getpeercert()["subjectAltName"]


def test_a_pod_holds_only_the_secrets_that_it_uses(fleet):
    holders = {}
    for pod in fleet.node.pods:
        for name in fleet.node.variables(pod):
            holders.setdefault(re.sub(".*_DATABASE", "DATABASE", name), set()).add(pod.container["name"])

    assert holders["ADMIN_TOKEN"] == holders["HOOK"] == {"scheduler"}
    assert holders["DATABASE"] == {"scheduler", "telemetry"}
    assert holders["CATALOG_URI"] == {"scanner", "executor"}


def test_the_autoscaler_reads_zero_for_an_idle_pool_and_nothing_without_schedulers(fleet):
    (trigger,) = fleet.namespace.all("keda.sh/v1alpha1", "ScaledObject")["serac-executor-large"]["spec"]["triggers"]
    query = trigger["metadata"]["query"]

    def values(expression):
        return [sample["value"][1] for sample in fleet.prometheus.query(expression)]

    assert trigger["metadata"]["threshold"] == "2"
    assert values('max(serac_pool_slots{pool="large"})') == ["2"]
    wait_until(lambda: values(query) == ["0"], "an empty backlog")
    assert values(query.replace('"large"', '"idle"')) == ["0"]
    assert values(query.replace(fleet.namespace.name, "elsewhere")) == []


def test_every_query_names_only_metrics_labels_and_values_that_exist(fleet):
    name = f"{fleet.namespace.name}/serac"
    panels = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]
    rules = fleet.namespace.all("monitoring.coreos.com/v1", "PrometheusRule")["serac"]["spec"]["groups"]
    queries = [query.replace("$fleet", name).replace("$__rate_interval", "1m") for query in panels]
    queries += [rule["expr"] for group in rules for rule in group["rules"]]

    for query in queries:
        assert fleet.prometheus.lacks(query) == []
        assert all(("fleet", "=", name) in selector.matchers for selector in selectors(query)), query


@pytest.mark.parametrize(
    "query",
    [
        'serac_table{job="serac-scheduler"}',
        'serac_tables{job="serac-scanner"}',
        'serac_tables{job="serac-scheduler", status="ill"}',
        'max by (pool) (serac_tables{job="serac-scheduler"})',
        'sum by (pool) (rate(serac_scans_total{job="serac-scanner"}[1m]))',
    ],
)
def test_a_query_of_something_that_is_not_there_is_noticed(fleet, query):
    assert fleet.prometheus.lacks(query)


def test_legends_and_alerts_quote_only_labels_that_their_query_keeps():
    quoted = [
        (target["expr"], re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")))
        for panel in DASHBOARD["panels"]
        for target in panel.get("targets", [])
    ]
    quoted += [(rule["expr"], re.findall(r"\$labels\.(\w+)", str(rule["annotations"]))) for rule in ALERTS]

    for query, labels in quoted:
        assert set(labels) <= set(selectors(query)[0].grouped_by), query


def test_every_label_is_documented_and_bounded(fleet):
    metrics = documented()
    unbounded = [NAMESPACE, *TABLES, "voyage", *(run["id"] for run in fleet.runs)]
    scraped = fleet.prometheus.series('{job=~"serac-.+", __name__!="target_info"}')

    assert {"serac_tables", "rpc_client_call_duration_seconds_count"} <= {series["__name__"] for series in scraped}
    for series in scraped:
        name = family(series["__name__"])
        vocabulary = metrics[name] if name.startswith("serac_") else {}
        assert set(vocabulary) <= set(series), series
        for label in series.keys() - TARGET_LABELS:
            assert label in vocabulary or label in RUNTIME_LABELS, series
            assert series[label] in (vocabulary.get(label) or [series[label]]), series
            assert not any(word in series[label] for word in unbounded), series


def nkey(prefix, key):
    """NATS's text form of a key."""
    return base64.b32encode(prefix + key + binascii.crc_hqx(prefix + key, 0).to_bytes(2, "little")).decode().rstrip("=")


def test_a_fleet_starts_from_existing_secrets_in_a_mesh(kubernetes, new_database, lake, tmp_path):
    namespace, key = kubernetes.namespace(), Ed25519PrivateKey.generate()
    user, seed = nkey(b"\xa0", key.public_key().public_bytes_raw()), nkey(b"\x95\x00", key.private_bytes_raw())
    (tmp_path / "nats.conf").write_text(f"authorization {{ users = [{{nkey: {user}}}] }}")
    namespace.put_secret("own", {"postgres": new_database("existing"), "seed": seed, "service-token": "s" * 32})
    namespace.put_secret("own-env", {"CATALOG_URI": lake.properties["uri"], "READER_TOKEN": "r" * 32})

    with nats(tmp_path, "--config=nats.conf") as bus:
        namespace.install("existing", {"nats": {"url": f"nats://{bus}"}})
        with node(namespace, tmp_path) as running:
            await_health(running.client("r" * 32), len(TABLES))

    assert {name for name in namespace.all("v1", "Secret") if not name.startswith("sh.helm")} == {"own", "own-env"}
