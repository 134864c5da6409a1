import re

from playwright.sync_api import expect

TABLE = "demo.logistics.shipments"


def test_a_layout_is_simulated_applied_and_measured(demo, visit):
    operator = visit(demo, "operator")
    operator.expected.append("status of 400")
    operator.open(f"/tables/{TABLE}/layout")
    expect(operator.card("Column usage").get_by_role("img").first).to_have_accessible_name(
        re.compile("courier_id Filter: 240 scans")
    )
    operator.card("Candidates").get_by_role("button", name="Search").click()
    expect(operator.card("Candidates").get_by_role("article").filter(has_text="Recommended")).to_contain_text("courier")

    what_if = operator.card("What if")
    what_if.get_by_label("Sort order").fill("no_such_column")
    what_if.get_by_label("Sort order").press("Enter")
    expect(what_if.get_by_role("alert")).to_contain_text("no_such_column")
    what_if.get_by_label("Sort order").fill(" courier_id ")
    operator.button("Simulate", what_if).click()
    expect(what_if).to_contain_text(re.compile(r"courier_id todayA value lies in (100|>99)% of files"))
    expect(what_if).to_contain_text(re.compile(r"courier_id in this orderA value lies in \d(\.\d)?% of files"))
    expect(what_if.get_by_role("group", name="Ranges of courier_id today").locator("rect")).to_have_count(40)
    assert demo.api(f"/tables/{TABLE}/layout")["layout"]["sortOrder"] == "none"

    operator.button("Apply this order").click()
    operator.dialog.get_by_label("Try it first").check()
    operator.confirm("Apply the layout")
    expect(operator.card("Steps")).to_contain_text(re.compile("BranchFailed.*a trial would rewrite all"))
    assert demo.api(f"/tables/{TABLE}/layout")["layout"]["sortOrder"] == "none"
    operator.page.go_back()
    operator.button("Apply this order").click()
    operator.confirm("Apply the layout")
    operator.link("See the layout").click()
    expect(operator.card("Current layout")).to_contain_text(
        re.compile(r"Ordercourier_id.*Sorted0%.*Realised(100|>99)%")
    )
    operator.button("Sort the table").click()
    operator.confirm("Start the run")
    operator.sees_run("Succeeded")
    operator.open(f"/tables/{TABLE}/layout")
    expect(operator.card("Current layout")).to_contain_text(
        re.compile(r"Before(100|>99)%.*Predicted2\d%.*Realised2\d%")
    )
