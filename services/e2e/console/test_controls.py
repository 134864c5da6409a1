import re

from playwright.sync_api import expect


def test_a_policy_is_checked_previewed_applied_edited_and_deleted(demo, visit):
    operator = visit(demo, "operator")
    operator.expected.append("status of 400")
    operator.open("/policies")
    operator.button("New policy").click()
    preview = operator.card("Preview")
    key, value = operator.main.get_by_label("Key", exact=True), operator.main.get_by_label("Value")
    operator.main.get_by_label("Match").fill(r"/demo\.shop\.(stock|customers)/")
    key.fill("run.timeot")
    value.fill("soon")
    expect(preview.get_by_role("alert")).to_contain_text("run.timeout")
    key.fill("delete.delay")
    expect(preview.get_by_role("alert")).to_contain_text("soon")
    value.fill("2h")
    expect(operator.button("Apply the policy")).to_have_accessible_description(re.compile("affects deletion.*admin"))
    key.fill("owner")
    value.fill("shop-team")
    expect(operator.rows("Tables that change")).to_have_text(
        [f"demo.shop.{name}owner: data-platform → shop-team" for name in ("customers", "stock")]
    )
    assert demo.api("/tables?owner=shop-team")["tables"] == []

    operator.button("Apply the policy").click()
    operator.confirm("Apply")
    operator.button("Edit").click()
    expect(preview).to_contain_text("It matches 2 tables, and changes 0")
    expect(value).to_have_value("shop-team")
    operator.open("/tables/demo.shop.stock/policy")
    expect(operator.rows("Effective policy").filter(has_text="owner")).to_contain_text(
        re.compile("shop-teamThe API.*data-platform")
    )
    operator.open("/policies")
    operator.button("Delete").click()
    operator.confirm("Delete")
    expect(operator.main).not_to_contain_text("shop-team")
    assert [each for each in demo.api("/policies")["policies"] if each["source"] == "POLICY_SOURCE_API"] == []


def test_the_switches_ask_first(up, visit):
    served = up()
    user = visit(served)
    user.open("/controls")
    for name, before, verb in (("Execute", True, "Turn off"), ("Delete", False, "Turn on")):
        switch = user.main.get_by_role("switch", name=f"{name}: The whole lake")
        switch.click()
        expect(user.dialog).to_contain_text("for the whole lake?")
        assert served.switch(name.upper()) == before
        user.confirm(verb)
        expect(switch).to_be_checked(checked=not before)
        expect(switch).to_be_focused()
        assert served.switch(name.upper()) != before

    user.button("Set for a catalog", user.card("Delete switch")).click()
    user.dialog.get_by_label("Catalog").fill("lake")
    user.confirm("Set the switch")
    expect(user.main.get_by_role("switch", name="Delete: lake")).not_to_be_checked()
    user.button("Test them").click()
    expect(user.rows("Tests").filter(has_text="catalog lake").first).to_contain_text("Passed")


def test_a_table_is_paused_and_resumed(demo, visit):
    operator = visit(demo, "operator")
    operator.open("/tables/demo.logistics.depots")
    operator.button("Pause").click()
    operator.dialog.get_by_label("Reason").fill("a backfill")
    operator.confirm("Pause")
    expect(operator.button("Run")).to_have_accessible_description("Resume the table first.")
    operator.open("/controls")
    expect(operator.rows("Pauses")).to_contain_text(["a backfill"])
    operator.button("Resume").click()
    operator.confirm("Resume")
    expect(operator.card("Pauses")).to_contain_text("Nothing is paused")
