"""An action lands on what the user saw, whatever the names, the timing and other people do."""

import re
from dataclasses import replace
from urllib.parse import quote

import pyarrow as pa
from playwright.sync_api import expect

from console.servers import catalog_in
from interop.harness.process import wait_until

TOKEN = "7a" * 20
SALES = {"tokens": [{"name": "sales", "token": TOKEN, "roles": [{"operator": "lake.sales"}]}]}


def paused(served):
    return [table["name"] for table in served.api("/tables")["tables"] if table.get("pause")]


def settings_of(served, match):
    return [each["settings"] for each in served.api("/policies")["policies"] if each["match"] == match]


def test_a_name_is_not_read_as_a_pattern(up, visit, tmp_path):
    served = up(tables=["sales.orders"])
    catalog = catalog_in(tmp_path, "lake")
    schema = catalog.load_table("sales.orders").schema()
    catalog.create_namespace("sales.orders")
    odd = ["*", "order?", "[a]/b `%2F #c:d"]
    for number, name in enumerate([*(("sales", name) for name in odd), ("sales", "orders", "old")]):
        catalog.create_table(name, schema, location=f"file://{tmp_path}/warehouse/{number}")
    served.api("/tables:refresh", {})
    run = served.start_run("lake.sales.orders", until="SUCCEEDED")
    user = visit(served)
    for name in [*odd, "orders"]:
        table = f"lake.sales.{name}"
        user.open(f"/tables/{quote(table, safe='')}/runs")
        expect(user.main).to_contain_text(run if name == "orders" else "No runs here")
        user.button("Pause").click()
        user.confirm("Pause")
        assert paused(served) == [table]
        user.button("Resume").click()
        user.confirm("Resume")
        assert paused(served) == []

    user.open("/tables/lake.sales.*/policy")
    user.button("Edit this table's policy").click()
    user.main.get_by_label("Key", exact=True).fill("owner")
    user.main.get_by_label("Value").fill("stars")
    expect(user.card("Preview")).to_contain_text("It matches 1 table,")


def test_a_role_over_a_namespace_pauses_no_more_than_was_meant(up, visit):
    served = replace(up(tables=["sales.orders", "sales.*"], auth=SALES), tokens={"admin": TOKEN})
    served.api("/tables:refresh", {"match": "lake.sales"})
    user = visit(served, "admin")
    user.expected.append("status of 403")
    user.open("/tables/lake.sales.*/runs")
    expect(user.main).to_contain_text("No runs here")
    user.button("Pause").click()
    user.button("Pause", user.dialog).click()
    expect(user.dialog.get_by_role("alert")).to_contain_text("the operator role over the whole lake")
    assert paused(served) == []


def test_a_draft_outlives_its_session_and_replaces_no_change_unseen(up, visit):
    served = replace(up(auth=SALES), tokens={"admin": TOKEN})
    match = "lake.sales"
    served.api("/tables:refresh", {"match": match})

    def store(settings):
        served.api("/policies", {"policies": [{"match": match, "settings": settings}]})

    store({"owner": "first"})
    user = visit(served, "admin")
    user.expected += ["status of 401", "status of 409"]
    user.open("/policies")
    user.button("Edit").click()
    expect(user.card("Preview")).to_contain_text("and changes 0")
    user.main.get_by_label("Value").fill("mine")
    user.page.context.clear_cookies()
    user.sign_in(TOKEN)
    expect(user.main.get_by_label("Value")).to_have_value("mine")

    user.button("Apply the policy").click()
    store({"owner": "theirs"})
    user.button("Apply", user.dialog).click()
    expect(user.dialog.get_by_role("alert")).to_contain_text("Someone has changed this policy")
    assert settings_of(served, match) == [{"owner": "theirs"}]
    user.button("Back", user.dialog).click()
    expect(user.card("Preview")).to_contain_text(re.compile("made after you began.*owner: theirs"))
    user.button("Apply the policy").click()
    user.confirm("Apply")
    assert settings_of(served, match) == [{"owner": "mine"}]

    user.button("Edit").click()
    user.main.get_by_label("Value").fill("a slip")
    user.page.reload()
    expect(user.main.get_by_label("Value")).to_have_value("a slip")
    user.button("Discard it").click()
    expect(user.main.get_by_label("Value")).to_have_value("mine")


def test_a_question_takes_no_answer_by_accident_and_hides_no_failure(up, visit):
    served = up()
    served.api("/tables:refresh", {})
    user = visit(served)
    user.expected.append("ERR_FAILED")
    page, held = user.page, []
    page.route("**/tables:pause", lambda route: held.append(route))
    user.open("/tables/lake.hr.people/runs")
    user.button("Pause").focus()
    page.keyboard.down("Enter")
    expect(user.dialog).to_be_visible()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    submit = user.button("Pause", user.dialog)
    submit.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.mouse.click(5, 5)
    expect(submit).to_be_visible()
    assert submit.get_attribute("aria-busy") is None

    submit.click()
    user.button("Back", user.dialog).click()
    wait_until(lambda: page.title() and held, "the call")
    held.pop().abort()
    expect(page.get_by_role("alert")).to_contain_text("Serac does not answer")


def test_a_plan_says_how_many_of_its_files_are_shown(up, visit, tmp_path):
    served = up()
    orders = catalog_in(tmp_path, "lake").load_table("sales.orders")
    orders.append(pa.table({"id": [0]}))
    for number in range(6):
        orders.overwrite(pa.table({"id": [number]}))
    overrides = {"expire.older-than": "0s", "expire.retain-last": "1"}
    request = {"steps": ["STEP_EXPIRE"], "overrides": overrides}
    plan = served.start_run("lake.sales.orders", until="SUCCEEDED", dryRun=True, **request)
    user = visit(served)
    user.open(f"/runs/{plan}")
    expect(user.button("Run")).to_have_accessible_description(re.compile("This plan has overrides"))

    served.api("/policies", {"policies": [{"match": "lake.sales", "settings": {"mode": "approve"}}]})
    run = served.start_run("lake.sales.orders", until="AWAITING_APPROVAL", **request)
    files = len(served.api(f"/ledger?runId={run}&pageSize=1000")["entries"])
    user.open(f"/runs/{run}")
    expect(user.card("Deletion candidates")).to_contain_text(f"This page has 25 of the plan's {files} files")
    user.button("Approve").click()
    expect(user.dialog).to_contain_text(f"{files} files to be freed")


def test_days_keep_their_names_across_a_change_of_the_clocks(up, visit):
    user = visit(up(tables=[]))
    user.page.context.new_cdp_session(user.page).send("Emulation.setTimezoneOverride", {"timezoneId": "Europe/Berlin"})
    user.open("/executors")
    labels = user.page.evaluate("""async () => {
        const { plotBox, timeAxis } = await import("/assets/js/charts/axes.js");
        const { nodes } = timeAxis(plotBox(560, 100), +new Date(2025, 2, 27, 12), +new Date(2025, 3, 1, 12));
        return nodes.map((node) => node.textContent).filter(Boolean);
    }""")
    assert labels == ["Mar 28", "Mar 29", "Mar 30", "Mar 31", "Apr 1"]


def test_a_late_answer_leaves_the_next_page_alone(up, visit):
    served = up()
    run = served.start_run("lake.hr.people", until="SUCCEEDED")
    user = visit(served)
    page, held = user.page, []
    page.route(re.compile(f"/v1/runs/{run}"), lambda route: held.append(route))
    user.open("/runs")
    user.link(run).click()
    wait_until(lambda: page.title() and held, "the call")
    user.open("/executors")
    held.pop().continue_()
    # The page's next two polls come after the late answer.
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: "/v1/executors" in request.url)
    expect(page.get_by_role("heading", level=1)).to_have_text("Executors")
    assert page.title() == "Executors · Serac"
