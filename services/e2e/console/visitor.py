"""A person at the browser."""

import re

from playwright.sync_api import ConsoleMessage, Locator, Page, expect


class Visitor:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.main = page.get_by_role("main")
        self.dialog = page.get_by_role("dialog")
        self.complaints: list[str] = []
        """The browser's errors and warnings, violations of the content policy among them."""
        self.expected: list[str] = []
        """Patterns of the complaints that the test sets out to cause."""
        page.on("console", self._note)
        page.on("pageerror", lambda error: self.complaints.append(str(error)))

    def _note(self, message: ConsoleMessage) -> None:
        if message.type in ("error", "warning"):
            self.complaints.append(f"{message.text} at {message.location['url']}")

    def surprises(self) -> list[str]:
        return [text for text in self.complaints if not any(re.search(pattern, text) for pattern in self.expected)]

    def open(self, path: str) -> None:
        """Loading the console costs far more than moving within it, so this moves as Forward does where it can."""
        if self.page.locator(".shell").count():
            self.page.evaluate(
                "path => (history.pushState(null, '', path), dispatchEvent(new Event('popstate')))", path
            )
        else:
            self.page.goto(path)
        expect(self.page.get_by_role("heading", level=1)).to_be_visible()
        expect(self.main.get_by_role("progressbar", name="Loading")).to_have_count(0)

    def sign_in(self, token: str) -> None:
        self.page.get_by_label("Token").fill(token)
        self.button("Sign in with the token").click()

    def button(self, name: str, within: Locator | None = None) -> Locator:
        return (within or self.main).get_by_role("button", name=name, exact=True)

    def link(self, name: str) -> Locator:
        return self.main.get_by_role("link", name=name, exact=True)

    def card(self, title: str) -> Locator:
        return self.main.get_by_role("region", name=title, exact=True)

    def rows(self, table: str) -> Locator:
        return self.main.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def confirm(self, verb: str) -> None:
        self.button(verb, self.dialog).click()
        expect(self.dialog).to_have_count(0)

    def sees_run(self, state: str) -> None:
        expect(self.main.get_by_role("status")).to_have_text(state)
