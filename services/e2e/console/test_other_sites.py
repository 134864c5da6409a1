"""A page of another origin cannot act through the browser, whether its user is signed in or need not be."""

import json

import pytest
from playwright.sync_api import expect

from console.servers import Site, site

# A text/plain form sends NAME=VALUE, which these make into a request that the API would take.
NAME, VALUE = '{"match": "*", "reason": "', '"}'
PAGE = f"""<link rel="icon" href="data:,"><form method="post" enctype="text/plain">
<input name='{NAME}' value='{VALUE}'><button>Send</button></form><iframe></iframe>"""
FETCH = """([url, body, mode, headers]) =>
    fetch(url, {method: "POST", credentials: "include", body, mode, headers}).then(() => "sent", () => "blocked")"""


class OtherSite(Site):
    def do_GET(self):
        self.reply(200, PAGE, {"Content-Type": "text/html"})


# Another port of the same host is sent even cookies that are SameSite=Strict.
@pytest.mark.parametrize(("host", "signed_in"), [("127.0.0.1", True), ("localhost", False)])
def test_forms_and_scripts_of_another_origin_change_nothing(demo, up, visit, host, signed_in):
    served = demo if signed_in else up()
    user = visit(served, "admin" if signed_in else None)
    user.expected += ["status of 40[34]", "CORS policy", "ERR_FAILED", "frame-ancestors", "ERR_BLOCKED_BY"]
    page, body = user.page, f"{NAME}={VALUE}"
    with site(OtherSite) as port:
        for path in ("/v1/tables:pause", "/console/v1/tables:pause", "/console/session"):
            target = served.url + path
            page.goto(f"http://{host}:{port}/")
            page.evaluate(FETCH, [target, body, "no-cors", {}])
            assert page.evaluate(FETCH, [target, body, "cors", {"Serac-Console-Key": "0" * 64}]) == "blocked"
            page.locator("form").evaluate("(form, target) => form.action = target", target)
            with page.expect_navigation() as answer:
                page.get_by_role("button").click()
            assert answer.value.status == 403
        page.goto(f"http://{host}:{port}/")
        with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
            page.locator("iframe").evaluate("(frame, target) => frame.src = target", served.url + "/controls")
    user.open("/controls")
    expect(user.page.get_by_role("complementary")).to_contain_text("token:admin" if signed_in else "local")
    expect(user.card("Pauses")).to_contain_text("Nothing is paused")

    assert served.api("/tables:pause", json.loads(body))["pause"]["reason"] == "=", "the body itself is good"
    served.api("/tables:resume", {"match": "*"})


def test_without_authentication_only_loopback_names_are_served(up):
    served = up()
    for path in ("/", "/console/session", "/console/v1/tables", "/v1/tables"):
        status, refusal = served.attempt(path, Host="rebound.example", **{"Serac-Console-Key": "0" * 64})
        assert (status, "rebound.example" in refusal["message"]) == (403, True), path
