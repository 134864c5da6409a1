"""The chart, as Helm and a real API server judge it."""

import pytest

from interop.deploy.cluster import VALUES, RefusedError
from interop.deploy.programs import CHART, TOOLS, run

PRESETS = sorted(file.stem for file in VALUES.iterdir())


def by_name(manifests, kind):
    return {each["metadata"]["name"]: each for each in manifests if each["kind"] == kind}


def pod_of(deployment):
    template = deployment["spec"]["template"]
    name = {key: deployment["metadata"][key] for key in ("name", "namespace")}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {**template["metadata"], **name}, "spec": template["spec"]}


@pytest.fixture
def namespace(kubernetes):
    return kubernetes.namespace()


@pytest.mark.parametrize("preset", [None, *PRESETS])
def test_helm_lints_the_chart(preset, tmp_path):
    values = [f"--values={VALUES / preset}.yaml"] if preset else []

    assert "0 chart(s) failed" in run(TOOLS / "bin/helm", "lint", "--strict", CHART, *values, env={"HOME": tmp_path})


@pytest.mark.parametrize(("preset", "release"), [*((preset, "lake") for preset in PRESETS), ("cloud", "a" * 53)])
def test_a_dry_run_accepts_every_object_and_admits_every_pod_as_restricted(kubernetes, namespace, preset, release):
    manifests = namespace.render(preset, release=release)
    kubernetes.apply(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "reader", "namespace": namespace.name}}
    )

    for manifest in manifests:
        kubernetes.apply(manifest, dry_run=manifest["kind"] != "ServiceAccount")
    for deployment in by_name(manifests, "Deployment").values():
        kubernetes.apply(pod_of(deployment), dry_run=True)
        (container,) = deployment["spec"]["template"]["spec"]["containers"]
        assert container["securityContext"]["readOnlyRootFilesystem"]


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"common": {"podSecurityContext": {"runAsUser": 0}}}, "PodSecurity"),
        ({"keda": {"authenticationRef": {"nmae": "prometheus"}}}, "nmae"),
    ],
)
def test_the_dry_run_refuses_what_it_should(kubernetes, namespace, values, complaint):
    manifests = namespace.render("cloud", values)

    with pytest.raises(RefusedError, match=complaint):
        [kubernetes.apply(manifest, dry_run=True) for manifest in manifests]


def test_each_deployment_has_a_budget_and_either_replicas_or_an_autoscaler(namespace):
    manifests = namespace.render("cloud")

    deployments, budgets = by_name(manifests, "Deployment"), by_name(manifests, "PodDisruptionBudget")
    scaled = {
        each["spec"]["scaleTargetRef"]["name"]: each["spec"]["minReplicaCount"]
        for each in by_name(manifests, "ScaledObject").values()
    }
    assert scaled == {"serac-executor-default": 1, "serac-executor-on-spot-with-long-id": 0}
    assert len(deployments) == 6
    for name, deployment in deployments.items():
        assert deployment["spec"].get("replicas") == (None if name in scaled else 2)
        # A pod under two budgets cannot be evicted at all.
        labels = deployment["spec"]["template"]["metadata"]["labels"].items()
        assert [key for key in budgets if budgets[key]["spec"]["selector"]["matchLabels"].items() <= labels] == [name]


def test_only_executors_get_the_executors_cloud_role(namespace):
    accounts = by_name(namespace.render("cloud"), "ServiceAccount")

    with_role = {name for name, account in accounts.items() if account["metadata"]["annotations"]}
    assert with_role == {f"serac-executor-{pool}" for pool in ("default", "on-spot-with-long-id", "steady")}
    assert "serac-scanner" not in accounts


def test_an_upgrade_keeps_tokens_and_certificates_and_replaces_only_the_pods_that_changed(namespace):
    def state():
        pods = {name: each["spec"]["template"] for name, each in namespace.all("apps/v1", "Deployment").items()}
        return namespace.secret("serac-auth"), namespace.secret("serac-tls"), pods

    namespace.install("made")
    tokens, certificate, pods = state()

    namespace.install("made", {"config": {"webhooks": [{"url": "${HOOK}"}]}, "scanner": {"secretEnv": {"A": "b"}}})
    *kept, upgraded = state()
    assert kept == [tokens, certificate]
    assert {name for name in pods if upgraded[name] != pods[name]} == {"serac-scheduler", "serac-scanner"}

    namespace.install("made", {"tls": {"extraNames": ["serac.example.com"]}})
    assert namespace.secret("serac-tls")["tls.crt"] != certificate["tls.crt"]


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {"repository": ""}}, "image.repository must"),
        ({"database": {"url": ""}}, "database.url or database.existingSecret"),
        ({"database": {"existingSecret": "own"}}, "not both"),
        ({"database": {"url": "/data/serac.db"}}, "/database/url"),
        ({"nats": {"url": ""}}, "nats.url must"),
        ({"nats": {"auth": {"kind": "none"}}}, "what kind of credential"),
        ({"tls": {"mode": "existing"}}, "needs tls.existingSecret"),
        ({"tls": {"existingSecret": "own"}}, "needs tls.mode existing"),
        ({"keda": {"prometheusAddress": ""}}, "needs keda.prometheusAddress"),
        ({"executor": {"autoscaling": {"minReplicas": 11}}}, "minReplicas above"),
        ({"executor": {"scratch": {"size": "1Ti"}}}, "/executor/scratch/size"),
        ({"scheduler": {"replica": 3}}, "'replica' not allowed"),
        ({"config": {"auth.tokens": []}}, "auth.tokens"),
        ({"pools": {"Large": {}}}, "Large"),
        ({"config": {"executor": {"slots": 2}}}, "/config/executor/slots"),
    ],
)
def test_bad_values_are_refused_by_name(namespace, values, complaint):
    with pytest.raises(RuntimeError, match=complaint):
        namespace.render("made", values)
