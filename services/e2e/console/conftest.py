import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pytest
from playwright.sync_api import expect, sync_playwright

from console.servers import catalog_in, serac
from console.visitor import Visitor
from interop.harness.process import wait_until

PATIENCE_MILLISECONDS = 60_000
KEY = "5e" * 32


def pytest_addoption(parser):
    parser.addoption("--screenshots", type=Path, help="a directory for a picture of every page, in both themes")


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; see docs/testing.md"
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Tests share it, so each changes tables of its own."""
    with serac(tmp_path_factory.mktemp("demo"), "demo", "--serve", "--roles") as served:
        waiting = "/runs?states=RUN_STATE_AWAITING_APPROVAL"
        wait_until(lambda: len(served.api(waiting)["runs"]) == 2, "the demo's plans")
        wait_until(lambda: served.api("/ledger?states=LEDGER_STATE_TRASHED")["entries"], "the demo's trash")
        yield served


@pytest.fixture
def up(tmp_path):
    """Starts `serac up` with more configuration, on a lake of the named tables."""
    with ExitStack() as servers:

        def start(tables=("sales.orders", "hr.people"), **config):
            catalog = catalog_in(tmp_path, "lake")
            for name in tables:
                catalog.create_namespace_if_not_exists(name.split(".")[0])
                catalog.create_table(name, pa.schema([("id", pa.int64())]))
            file = tmp_path / "serac.yaml"
            file.write_text(json.dumps({"catalog": {"lake": catalog.properties}, **config}))
            return servers.enter_context(serac(tmp_path, "up", "--config", str(file)))

        yield start


@pytest.fixture
def visit(browser):
    """Opens a new browser profile. Whatever the browser complains of fails the test."""
    visitors = []

    def visit(served, role=None):
        context = browser.new_context(base_url=served.url, viewport={"width": 1360, "height": 840})
        context.set_default_timeout(PATIENCE_MILLISECONDS)
        visitors.append(visitor := Visitor(context.new_page()))
        if role:
            # What the sign-in page does, without the time that it takes to load.
            context.add_init_script(f"if (origin === '{served.url}') localStorage.setItem('key', '{KEY}')")
            context.request.post(
                "/console/session", headers={"Serac-Console-Key": KEY}, data={"token": served.tokens[role]}
            )
        return visitor

    yield visit
    for visitor in visitors:
        visitor.page.context.close()
    assert [surprise for visitor in visitors for surprise in visitor.surprises()] == []
