"""Whatever a user has named or written stays text."""

from urllib.parse import quote

import pyarrow as pa
from playwright.sync_api import expect

from console.servers import catalog_in
from interop.harness.process import wait_until

NAME = "<img src=x onerror=alert(1)>'&amp; 50% #1 </td>"
COLUMN = "<b id=planted>column</b>"
WORDS = "<script id=planted>alert(2)</script>"
TABLE = f"demo.odd.{NAME}"


def test_markup_in_names_values_and_sql_stays_text(demo, visit):
    (lake,) = demo.home.glob("serac-demo-*")
    catalog = catalog_in(lake, "demo")
    catalog.create_namespace("odd")
    rows = pa.table({COLUMN: [1, 2], "kind": [WORDS, WORDS]})
    table = catalog.create_table(("odd", NAME), rows.schema, location=f"file://{lake}/warehouse/odd")
    with table.update_spec() as spec:
        spec.add_identity("kind")
    table.append(rows)
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, WORDS).commit()
    demo.api("/tables:refresh", {"match": "demo.odd"})
    path = "/tables/" + quote(TABLE, safe="")
    sql = f"""SELECT '{WORDS}' FROM demo.odd."{NAME}" WHERE "{COLUMN}" = 1"""
    demo.api("/queries", {"queries": [{"queryId": "odd", "engine": "trino", "sql": sql}]})
    wait_until(lambda: demo.api(f"{path}/workload")["workload"]["scans"] == "1", "the query")
    where = f"kind = '{WORDS}'"
    run = demo.start_run(TABLE, until="SUCCEEDED", steps=["STEP_COMPACT"], overrides={"compact.where": where})

    admin = visit(demo, "admin")

    def shows(text, within=admin.main):
        expect(within).to_contain_text(text)
        expect(admin.page.locator("#planted, img[src=x]")).to_have_count(0)

    admin.open("/tables?search=" + quote("<img"))
    admin.link(TABLE).click()
    expect(admin.page).to_have_title(f"{TABLE} · Serac")
    admin.button("Pause").click()
    admin.dialog.get_by_label("Reason").fill(WORDS)
    admin.confirm("Pause")
    shows(WORDS)
    for address, text in {
        f"{path}/layout": COLUMN,
        f"{path}/snapshots": WORDS,
        f"/runs/{run}": where,
        "/runs?match=demo.odd": TABLE,
        "/audit?match=demo.odd": WORDS,
        "/controls": WORDS,
    }.items():
        admin.open(address)
        shows(text)
    admin.button("Resume").click()
    shows(TABLE, admin.dialog)
    admin.confirm("Resume")
    admin.open("/?scope=demo.odd")
    admin.main.get_by_role("group", name="Timeline of runs").locator("[data-tip]").first.hover()
    shows(TABLE, admin.page.get_by_role("tooltip"))


def test_a_share_never_rounds_to_none_or_to_all(demo, visit):
    user = visit(demo, "viewer")
    user.open("/runs")
    show = "shares => import('/assets/js/format.js').then(({percent}) => shares.map(percent))"
    assert user.page.evaluate(show, [0, 0.0001, 0.994, 0.998, 1]) == ["0%", "<0.1%", "99%", ">99%", "100%"]
