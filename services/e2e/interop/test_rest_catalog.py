"""Serac's REST client against Iceberg's own CatalogHandlers, behind OAuth2."""

import json
import os
import subprocess
from contextlib import closing

from interop.harness.serac import HANG_SECONDS, ROOT
from interop.harness.spark import java

SUITE = "TestGivenRESTServerConforms"


def test_the_conformance_suite_passes(spark, tmp_path):
    backing = {"uri": f"jdbc:sqlite:{tmp_path}/catalog.db?busy_timeout=30000", "warehouse": f"file://{tmp_path}/lake"}
    with closing(java(spark).serac.interop.RestCatalogServer(backing)) as server:
        server.requireTokens("interop-secret")
        properties = {"type": "rest", "uri": server.uri(), "credential": "serac:interop-secret"}
        done = subprocess.run(
            ["go", "test", "-v", "-count=1", "-vet=off", "-tags=interop", "-run", SUITE, "./services/internal/lake"],
            cwd=ROOT,
            env={**os.environ, "TEST_REST_CATALOG": json.dumps(properties)},
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
        )

    assert done.returncode == 0, done.stdout + done.stderr
    assert f"--- PASS: {SUITE} " in done.stdout
