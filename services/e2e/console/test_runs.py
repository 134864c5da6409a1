import os
import re
from pathlib import Path

import pyarrow as pa
from playwright.sync_api import expect

from console.servers import catalog_in


def test_a_critical_table_is_found_planned_approved_and_turns_healthy(demo, visit):
    operator = visit(demo, "operator")
    operator.open("/")
    operator.card("Health").get_by_role("link", name="Critical").click()
    expect(operator.page).to_have_url(re.compile(r"/tables\?status=critical$"))
    operator.link("demo.finance.invoices").click()
    expect(operator.card("Findings")).to_contain_text("144 small files could be 6 files")
    onlooker = visit(demo, "viewer")
    onlooker.open(operator.page.url)
    expect(onlooker.main.locator(".heading")).to_contain_text("Critical")

    operator.button("Plan").click()
    operator.sees_run("Nothing was changed")
    expect(operator.card("Steps")).to_contain_text("144 → 6 data files")
    operator.button("Run").click()
    operator.confirm("Start the run")
    operator.sees_run("Awaiting approval")
    assert demo.api("/tables/demo.finance.invoices")["table"]["health"]["signals"]["dataFiles"] == "144"

    operator.button("Approve").click()
    operator.dialog.get_by_label("Comment").fill("checked with finance")
    operator.confirm("Approve")
    operator.sees_run("Succeeded")
    expect(operator.rows("Health of the table").first).to_have_text("HealthCriticalHealthy")
    expect(operator.card("Details")).to_contain_text(re.compile("by token:operator.*checked with finance"))

    # This page was never reloaded.
    expect(onlooker.main.locator(".heading")).to_contain_text("Healthy")
    onlooker.main.get_by_role("group", name="Score over time").locator("[data-href]").first.click()
    expect(onlooker.page).to_have_url(operator.page.url)


def test_deletion_candidates_are_reviewed_and_rejected(demo, visit):
    run = demo.start_run("demo.finance.refunds", until="AWAITING_APPROVAL")
    candidates = [entry["location"] for entry in demo.api(f"/ledger?runId={run}")["entries"]]
    operator = visit(demo, "operator")
    operator.open("/approvals")
    operator.main.get_by_role("article", name="demo.finance.refunds").get_by_text("Review the plan").click()
    expect(operator.rows("Files")).to_contain_text([Path(location).name for location in candidates[:25]])
    expect(operator.button("Approve")).to_be_disabled()
    expect(operator.button("Approve")).to_have_accessible_description(
        re.compile("frees files. You need the admin role")
    )

    operator.button("Reject").click()
    operator.button("Back", operator.dialog).click()
    assert demo.api(f"/runs/{run}")["run"]["state"] == "RUN_STATE_AWAITING_APPROVAL"
    operator.button("Reject").click()
    operator.confirm("Reject")
    operator.sees_run("Cancelled")
    assert all(Path(location.removeprefix("file://")).exists() for location in candidates)

    admin = visit(demo, "admin")
    admin.open(f"/runs/{run}")
    admin.link("Its entries").click()
    expect(admin.rows("Audit trail").first).to_contain_text(re.compile("token:operator.*RejectRun.*OK"))


def test_an_admin_is_warned_and_approves_an_expiry(demo, visit):
    table = "demo.finance.accounts"
    accounts = catalog_in(next(demo.home.glob("serac-demo-*")), "demo").load_table("finance.accounts")
    accounts.append(accounts.scan(limit=1).to_arrow())
    overrides = {"expire.older-than": "0s", "expire.retain-last": "1"}
    demo.start_run(table, until="AWAITING_APPROVAL", steps=["STEP_EXPIRE"], overrides=overrides)
    admin = visit(demo, "admin")
    admin.open(f"/approvals?match={table}")
    admin.button("Approve").click()
    expect(admin.dialog).to_contain_text(re.compile("1 snapshot to be expired.*cannot be brought back"))
    admin.confirm("Approve")
    admin.sees_run("Succeeded")
    assert len(accounts.refresh().snapshots()) == 1


def test_a_run_is_watched_and_cancelled(demo, visit):
    table = "demo.sensors.readings"
    demo.start_run(table, until="SUCCEEDED", steps=["STEP_COMPACT"], overrides={"compact.rewrite-all": "true"})
    operator = visit(demo, "operator")
    # At a file a second, the purge would last for minutes.
    overrides = {"expire.older-than": "0s", "expire.retain-last": "1", "delete.delay": "0s", "delete.rate": "1"}
    run = demo.start_run(table, until="RUNNING", steps=["STEP_EXPIRE"], overrides=overrides)
    operator.open("/runs?state=active")
    operator.link(run).click()
    expect(operator.card("Steps")).to_contain_text(re.compile("snapshots expired.*PurgeRunning"))
    operator.button("Cancel the run").click()
    operator.confirm("Cancel the run")
    operator.sees_run("Cancelled")


def test_a_compaction_shows_its_progress_and_its_task(up, visit, tmp_path):
    served = up()
    orders = catalog_in(tmp_path, "lake").load_table("sales.orders")
    for number in range(2):
        orders.append(pa.table({"id": [number]}))
    # Opening a pipe waits for a writer, which holds the rewrite for as long as the test looks at it.
    file = next(tmp_path.glob("warehouse/**/*.parquet"))
    file.unlink()
    os.mkfifo(file)
    user = visit(served)
    try:
        overrides = {"compact.rewrite-all": "true"}
        run = served.start_run("lake.sales.orders", until="RUNNING", steps=["STEP_COMPACT"], overrides=overrides)
        user.open("/executors")
        task = user.main.get_by_role("row").filter(has_text=run)
        expect(task).to_contain_text(re.compile(r"lake\.sales\.ordersCompact: .* of \d"))
        user.link(run).click()
        bar = user.main.get_by_role("progressbar", name="Compact")
        expect(bar).to_contain_text("Of 1 group, 0 written and 0 committed")
    finally:
        writer = os.open(file, os.O_RDWR)
        file.unlink()
        os.close(writer)
    user.sees_run("Failed")
    expect(bar).to_have_count(0)


def test_a_file_is_restored_from_the_trash(demo, visit):
    entry = demo.api("/ledger?match=demo.web.sessions&states=LEDGER_STATE_TRASHED")["entries"][0]
    file = Path(entry["location"].removeprefix("file://"))
    assert not file.exists()
    operator = visit(demo, "operator")
    operator.open("/trash")
    operator.button("Restore", operator.main.get_by_role("row").filter(has_text=file.name)).click()
    operator.confirm("Restore")
    operator.sees_run("Succeeded")
    assert file.stat().st_size == int(entry["size"])
    operator.open("/trash?state=restored")
    expect(operator.rows("Files of demo.web.sessions")).to_have_text([re.compile(file.name)])
