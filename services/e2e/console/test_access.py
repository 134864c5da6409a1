import re

import pytest
from playwright.sync_api import expect

from console.issuer import CLIENT, Issuer
from console.servers import site

# What the console's own page can send, whatever its buttons allow.
SEND = "([path, body]) => import('/assets/js/http.js').then(({send}) => send('POST', path, body)).catch(e => e.status)"


def test_a_token_signs_in_and_out(demo, visit):
    user = visit(demo)
    user.expected.append("status of 401")
    user.page.goto("/tables?status=healthy")
    user.sign_in("wrong" * 8)
    expect(user.main.get_by_role("alert")).to_contain_text("Check that you pasted all of it")
    user.sign_in(f"Bearer {demo.tokens['viewer']} ")
    expect(user.page).to_have_url("/tables?status=healthy")
    expect(user.page.get_by_role("complementary")).to_contain_text("token:viewer")
    assert demo.tokens["viewer"] not in str(user.page.context.storage_state())
    assert user.page.evaluate("document.cookie") == ""

    user.page.get_by_role("button", name="Sign out").click()
    expect(user.page).to_have_url("/sign-in")
    user.page.goto("/runs")
    expect(user.page).to_have_url("/sign-in?next=%2Fruns")


def test_signing_in_leads_to_no_other_site(demo, visit):
    user = visit(demo)
    user.open("/sign-in?next=//localhost:" + demo.url.rpartition(":")[2] + "/runs")
    user.sign_in(demo.tokens["viewer"])
    expect(user.page).to_have_url(demo.url + "/")


def test_a_viewer_cannot_act(demo, visit):
    run = demo.start_run("demo.finance.refunds", until="AWAITING_APPROVAL")
    viewer = visit(demo, "viewer")
    viewer.expected.append("status of 403")
    for path, buttons in {
        "/tables": ["Scan again"],
        "/tables/demo.shop.payments/layout": ["Pause", "Plan", "Run", "Give it up", "Search again", "Simulate"],
        f"/runs/{run}": ["Approve", "Reject"],
        "/trash": ["Restore", "Restore all"],
        "/policies": ["New policy", "Override"],
        "/controls": ["Set for a catalog", "Pause tables", "Test them"],
    }.items():
        viewer.open(path)
        for name in buttons:
            button = viewer.button(name).last
            expect(button).to_be_disabled()
            expect(button).to_have_accessible_description(re.compile("You need the (operator|admin) role"))
    switch = viewer.main.get_by_role("switch", name="Execute")
    switch.press("Enter")
    expect(viewer.page.get_by_role("tooltip")).to_have_text("You need the operator role over the whole lake.")
    expect(viewer.dialog).to_have_count(0)

    for call in (
        ["/v1/runs", {"table": "demo.shop.orders", "dryRun": True}],
        [f"/v1/runs/{run}:approve", {}],
        [f"/v1/runs/{run}:reject", {}],
        ["/v1/tables/demo.shop.orders/layout:apply", {"sortOrder": "id"}],
        ["/v1/tables/demo.web.sessions/trash:restore", {"all": True}],
        ["/v1/policies", {"policies": [{"match": "demo", "settings": {"owner": "me"}}]}],
        ["/v1/switches", {"name": "SWITCH_NAME_EXECUTE"}],
    ):
        assert viewer.page.evaluate(SEND, call) == 403, call
    assert demo.switch("EXECUTE")
    viewer.open("/audit")
    expect(viewer.main).to_contain_text("Only an admin may read the audit trail")
    viewer.open("/tables/demo.shop.orders")
    expect(viewer.card("Partitions")).to_contain_text("[hidden]")
    expect(viewer.main).not_to_contain_text("europe")


@pytest.fixture
def with_oidc(up):
    with site(Issuer) as port:
        groups = [{"name": "sales", "roles": ["viewer", {"operator": "lake.sales"}]}]
        oidc = {"issuer": f"http://localhost:{port}", "audience": CLIENT, "client-id": CLIENT, "groups": groups}
        yield up(auth={"oidc": oidc})


def sign_in_as(user, name):
    user.button("Continue with single sign-on").click()
    user.page.get_by_role("link", name=name).click()


@pytest.mark.parametrize("name", ["sales-user", "lapsing-user"])
def test_oidc_signs_in_with_the_roles_of_a_group(with_oidc, visit, name):
    user = visit(with_oidc)
    user.expected.append("status of 401")
    user.page.goto("/tables")
    sign_in_as(user, name)
    expect(user.page.get_by_role("complementary")).to_contain_text(f"oidc:{name}")
    user.link("lake.hr.people").click()
    expect(user.button("Plan")).to_have_accessible_description("You need the operator role over lake.hr.people.")
    user.page.go_back()
    user.link("lake.sales.orders").click()
    user.button("Plan").click()
    user.sees_run("Nothing was changed")


def test_an_operator_of_a_namespace_may_scan_it_once_it_is_typed(with_oidc, visit):
    user = visit(with_oidc)
    user.expected.append("status of 401")
    user.page.goto("/tables")
    sign_in_as(user, "sales-user")
    expect(user.button("Scan again")).to_be_disabled()
    user.main.get_by_label("Namespace or glob").fill("lake.sales")
    user.button("Scan again").click()
    expect(user.page.locator("#toasts")).to_contain_text("Scanned 1 table")


def test_a_refusal_and_a_user_without_roles_are_told_what_to_do(with_oidc, visit):
    user = visit(with_oidc)
    user.open("/sign-in")
    sign_in_as(user, "Refuse")
    expect(user.main.get_by_role("alert")).to_contain_text("access_denied")
    sign_in_as(user, "outsider")
    expect(user.main).to_contain_text("Ask an admin to give you the viewer role")
