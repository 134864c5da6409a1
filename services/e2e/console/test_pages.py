"""Every page shows the demo's real state, in both themes and in a narrow window."""

import re

from playwright.sync_api import expect

from interop.harness.process import wait_until

# By the name of its screenshot: a page's address, and text that only its data can give it.
PAGES = {
    "lake": ("/", r"Saves \$0\.000\d+ a month"),
    "lake-month": ("/?period=30d&scope=demo.shop", r"Tables4"),
    "tables": ("/tables", r"\d\d tables"),
    "table": ("/tables/demo.web.clicks", r"Small under 384 MiB"),
    "partitions": ("/tables/demo.sensors.readings", r"day=\d{4}-"),
    "layout": ("/tables/demo.logistics.shipments/layout?order=zorder(courier_id,grams)", r"A value lies in"),
    "adopted-layout": ("/tables/demo.shop.payments/layout", r"Realised.*% · "),
    "snapshots": ("/tables/demo.shop.orders/snapshots", r"main.*Replace"),
    "policy": ("/tables/demo.finance.refunds/policy", r"approve.*line \d+ for demo.finance"),
    "table-runs": ("/tables/demo.shop.orders/runs", r"360 → 6 data files"),
    "runs": ("/runs?trigger=manual", r"40 → 0 delete files"),
    "run": ("/runs/{compaction}", r"Data files3606"),
    "plan": ("/runs/{plan}", r"Deletion candidates.*\.avro"),
    "approvals": ("/approvals", r"Expire \d+ snapshots"),
    "trash": ("/trash", r"\.parquet"),
    "policies": ("/policies", r"owner: finance-data"),
    "policy-editor": ("/policies/edit?match=demo.shop", r"Nothing to check yet"),
    "controls": ("/controls", r"The whole lakeOn"),
    "executors": ("/executors", r"of 256 MiB"),
    "audit": ("/audit", r"RunEnded demo\."),
}


def photograph(page, directory, name):
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        page.evaluate("scrollTo(0, 0)")
        page.screenshot(path=directory / f"{name}-{theme}.png", full_page=name != "lake")


def test_every_page(demo, visit, pytestconfig):
    screenshots = pytestconfig.getoption("--screenshots")
    if screenshots:
        stranger = visit(demo)
        stranger.open("/sign-in")
        photograph(stranger.page, screenshots, "sign-in")
        # The charts are given a few of the stream's bursts to show.
        wait_until(lambda: len(demo.api("/runs?match=demo.web.clicks&trigger=TRIGGER_HEALTH")["runs"]) > 2, "bursts")
    plans = demo.api("/runs?match=demo.finance.refunds&states=RUN_STATE_AWAITING_APPROVAL")["runs"]
    runs = {
        "compaction": demo.api("/runs?match=demo.shop.orders")["runs"][-1]["id"],
        "plan": plans[0]["id"] if plans else demo.start_run("demo.finance.refunds", until="AWAITING_APPROVAL"),
    }
    admin = visit(demo, "admin")
    page = admin.page
    for name, (path, text) in PAGES.items():
        page.set_viewport_size({"width": 1360, "height": 840})
        admin.open(path.format(**runs))
        expect(admin.main).to_contain_text(re.compile(text))
        expect(admin.main).not_to_contain_text(re.compile(r"undefined|NaN|\[object|_UNSPECIFIED"))
        expect(admin.main.get_by_role("alert")).to_have_count(0)
        expect(admin.main.locator(".chart:not(:has(svg [data-tip]))")).to_have_count(0)
        expect(page.get_by_role("textbox", name=re.compile("^$"))).to_have_count(0)
        expect(page.get_by_role("button", name=re.compile("^$"))).to_have_count(0)
        if screenshots:
            photograph(page, screenshots, name)
        page.set_viewport_size({"width": 400, "height": 840})
        page.evaluate("async () => { for (const _ of [1, 2]) await new Promise(requestAnimationFrame) }")
        assert page.evaluate("document.documentElement.scrollWidth") == 400, f"{name} is wider than its window"
        if screenshots:
            page.screenshot(path=screenshots / f"{name}-narrow.png", full_page=True)


def test_the_theme_follows_the_system_until_one_is_chosen(demo, visit):
    viewer = visit(demo, "viewer")
    viewer.open("/executors")
    body, light, dark = viewer.page.locator("body"), "rgb(244, 246, 249)", "rgb(12, 18, 27)"
    expect(body).to_have_css("background-color", light)
    viewer.page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    viewer.page.get_by_role("button", name="Switch the theme").click()
    viewer.page.reload()
    expect(body).to_have_css("background-color", light)


def test_the_keyboard_reaches_a_table_and_reads_its_charts(demo, visit):
    operator = visit(demo, "operator")
    operator.open("/executors")
    keyboard = operator.page.keyboard
    keyboard.type("gt")
    expect(operator.rows("Tables").first).to_be_visible()
    keyboard.type("jj")
    expect(operator.rows("Tables").nth(1).get_by_role("link")).to_be_focused()
    keyboard.type("/shop ord")
    keyboard.press("Enter")
    expect(operator.page).to_have_title("demo.shop.orders · Serac")
    heat_map = operator.main.get_by_role("group", name="Small files by partition")
    expect(heat_map).to_contain_text("region=asia")
    heat_map.press("ArrowRight")
    expect(operator.page.get_by_role("tooltip")).to_contain_text("region=africa1 file")


def test_filters_order_and_pages_are_in_the_address(up, visit):
    names = [f"sales.orders_{number:02}" for number in range(52)]
    served = up(tables=[*names, "hr.people"])
    wait_until(lambda: served.api("/summary")["healthy"] == 53, "the first scans")
    user = visit(served)
    user.open("/")
    expect(user.main.get_by_text("Configure prices for money")).to_have_count(2)
    user.open("/tables")
    user.main.get_by_label("Search names").fill("ORDERS sales")
    expect(user.main).to_contain_text("52 tables")
    user.button("Table").click()
    user.main.locator("[aria-sort=ascending]").get_by_text("Table").click()
    expect(user.rows("Tables").first).to_contain_text("orders_51")
    user.button("Next").click()
    expect(user.rows("Tables")).to_have_count(2)

    colleague = visit(served)
    colleague.open(user.page.url)
    expect(colleague.rows("Tables")).to_contain_text(["orders_01", "orders_00"])
    expect(colleague.main.get_by_label("Search names")).to_have_value("ORDERS sales")
    colleague.main.get_by_label("Critical").check()
    colleague.link("Clear the filters").click()
    expect(colleague.rows("Tables")).to_have_count(50)


def test_an_empty_lake_a_wrong_name_and_an_outage_say_what_to_do(up, visit):
    user = visit(up(tables=[]))
    user.expected += ["status of 404", "ERR_INTERNET_DISCONNECTED"]
    user.open("/")
    expect(user.main).to_contain_text("run serac doctor")
    user.open("/tables/lake.no.such")
    expect(user.main.get_by_role("alert")).to_contain_text("lake.no.such")

    user.open("/executors")
    user.page.context.set_offline(True)
    expect(user.main.get_by_role("alert")).to_contain_text("Check that the server is running")
    expect(user.main).to_contain_text("Pool default")
    user.page.context.set_offline(False)
    expect(user.main.get_by_role("alert")).to_have_count(0)
