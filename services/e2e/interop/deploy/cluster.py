"""A real Kubernetes API server with no nodes, and Helm pointed at it."""

import base64
import json
import secrets
import signal
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPSConnection
from pathlib import Path
from typing import Any

import yaml

from interop.deploy.programs import CHART, TOOLS, run
from interop.harness.process import HOST, answers, free_ports, server, wait_until
from interop.harness.serac import Json
from interop.harness.tls import self_signed

VALUES = Path(__file__).with_name("values")


class RefusedError(Exception):
    """The API server said no."""


@dataclass(frozen=True)
class Cluster:
    home: Path
    port: int
    token: str

    def call(self, method: str, path: str, body: Json | None = None) -> Any:
        trust = ssl.create_default_context(cafile=self.home / "tls.crt")
        connection = HTTPSConnection(HOST, self.port, context=trust)
        kind = "application/apply-patch+yaml" if method == "PATCH" else "application/json"
        try:
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
            connection.request(method, path, json.dumps(body) if body else None, headers)
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        # A warning is how it says that a Deployment's pods would be refused, or that a field is deprecated.
        if response.status >= 300 or response.getheader("Warning"):
            raise RefusedError(f"{method} {path}: {response.getheader('Warning') or text}")
        return json.loads(text) if text.startswith("{") else text

    def serves(self, path: str) -> bool:
        try:
            self.call("GET", path)
        except (OSError, RefusedError):
            return False
        return True

    def apply(self, manifest: Json, dry_run: bool = False) -> None:
        metadata = manifest["metadata"]
        collection = _collection(manifest["apiVersion"], manifest["kind"], metadata.get("namespace"))
        options = "fieldManager=test&force=true&fieldValidation=Strict" + ("&dryRun=All" if dry_run else "")
        self.call("PATCH", f"{collection}/{metadata['name']}?{options}", manifest)

    def namespace(self) -> "Namespace":
        """Makes a namespace under the strictest Pod Security standard."""
        name = f"lake-{secrets.token_hex(4)}"
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        return Namespace(self, name)


@dataclass(frozen=True)
class Namespace:
    cluster: Cluster
    name: str

    def helm(self, *command: str, preset: str | None, values: Json | None = None, release: str = "serac") -> str:
        """Runs Helm with a file of values/, and then these values."""
        home = self.cluster.home
        (home / "values.json").write_text(json.dumps(values or {}))
        files = [*([VALUES / f"{preset}.yaml"] if preset else []), home / "values.json"]
        return run(
            *(TOOLS / "bin" / "helm", *command, release, CHART, f"--namespace={self.name}"),
            *(f"--kubeconfig={home / 'kubeconfig'}", *(f"--values={file}" for file in files)),
            env={"HOME": str(home)},
        )

    def render(self, preset: str | None, values: Json | None = None, release: str = "serac") -> list[Json]:
        text = self.helm("template", preset=preset, values=values, release=release)
        return [manifest for manifest in yaml.safe_load_all(text) if manifest]

    def install(self, preset: str, values: Json | None = None) -> None:
        self.helm("upgrade", "--install", preset=preset, values=values)

    def all(self, version: str, kind: str) -> dict[str, Json]:
        listed = self.cluster.call("GET", _collection(version, kind, self.name))
        return {item["metadata"]["name"]: item for item in listed["items"]}

    def secret(self, name: str) -> dict[str, str]:
        data = self.all("v1", "Secret")[name]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def put_secret(self, name: str, data: Mapping[str, str]) -> None:
        metadata = {"name": name, "namespace": self.name}
        self.cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})


def _collection(version: str, kind: str, namespace: str | None) -> str:
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{kind.lower()}s"


@contextmanager
def cluster(home: Path) -> Iterator[Cluster]:
    port, client_port, peer_port = free_ports(3)
    made = Cluster(home, port, secrets.token_hex())
    self_signed(home)
    (home / "tokens.csv").write_text(f"{made.token},test,test,system:masters\n")
    _write_kubeconfig(made)
    (home / "etcd").mkdir()
    store, peer = f"http://{HOST}:{client_port}", f"http://{HOST}:{peer_port}"
    etcd = [
        *(str(TOOLS / "bin" / "etcd"), f"--listen-client-urls={store}", f"--advertise-client-urls={store}"),
        *(f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}", f"--initial-cluster=default={peer}"),
        "--unsafe-no-fsync",
    ]
    api = [
        *(str(TOOLS / "bin" / "kube-apiserver"), f"--etcd-servers={store}", "--endpoint-reconciler-type=none"),
        *(f"--bind-address={HOST}", f"--advertise-address={HOST}", f"--secure-port={port}"),
        *("--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key", "--token-auth-file=tokens.csv"),
        *("--service-account-key-file=tls.crt", "--service-account-signing-key-file=tls.key"),
        *("--service-account-issuer=test", "--service-cluster-ip-range=192.0.2.0/24"),
    ]
    with (
        server(etcd, home / "etcd", lambda: answers(f"{store}/health"), signal.SIGKILL),
        server(api, home, lambda: made.serves("/readyz"), signal.SIGKILL),
    ):
        for file in (TOOLS / "crds").iterdir():
            _define(made, yaml.safe_load(_without_templates(file.read_text())))
        yield made


def _without_templates(definition: str) -> str:
    """cert-manager's definitions are Helm templates, in their labels and annotations only."""
    return "\n".join(line for line in definition.splitlines() if "{{" not in line)


def _define(cluster: Cluster, definition: Json) -> None:
    cluster.apply({**definition, "metadata": {"name": definition["metadata"]["name"]}})
    spec = definition["spec"]
    path = f"/apis/{spec['group']}/{spec['versions'][0]['name']}/{spec['names']['plural']}"
    wait_until(lambda: cluster.serves(path), path)


def _write_kubeconfig(cluster: Cluster) -> None:
    address = {"server": f"https://{HOST}:{cluster.port}", "certificate-authority": str(cluster.home / "tls.crt")}
    settings = {
        "clusters": [{"name": "test", "cluster": address}],
        "users": [{"name": "test", "user": {"token": cluster.token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (cluster.home / "kubeconfig").touch(mode=0o600)
    (cluster.home / "kubeconfig").write_text(json.dumps(settings))
