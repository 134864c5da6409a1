"""S3 as the fleet sees it: it can be throttled, and its objects can be made to look old."""

import random
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime, parsedate_to_datetime
from urllib.parse import parse_qs, urlsplit

from interop.chaos.journal import Journal
from interop.chaos.traps import Traps
from interop.harness.relay import Exchange, Reply

AGEING = timedelta(days=2)
THROTTLED_SHARE = 0.3
SLOW_DOWN = Reply(503, {"Content-Type": "application/xml"}, b"<Error><Code>SlowDown</Code></Error>")


class Storage:
    def __init__(self, endpoint: str, traps: Traps, journal: Journal) -> None:
        self.horizon = datetime.fromtimestamp(0, UTC)
        """Objects from before this look two days older, since no sweep takes a file that is under a day old."""
        self._endpoint, self._traps, self._journal = endpoint, traps, journal
        self._dice: random.Random | None = None
        self._throttled: list[Exchange] = []

    @contextmanager
    def throttled(self, dice: random.Random) -> Iterator[list[Exchange]]:
        """Yields the requests that are turned away, as they come."""
        self._throttled, self._dice = [], dice
        try:
            yield self._throttled
        finally:
            self._dice = None

    def serve(self, exchange: Exchange) -> None:
        if (dice := self._dice) and dice.random() < THROTTLED_SHARE:
            exchange.reply = SLOW_DOWN
            self._throttled.append(exchange)
            return
        self._traps.cross(exchange)
        if deletes(exchange):
            self._journal.await_verdicts(exchange.path + exchange.body.decode())  # the judge may need these files
        exchange.reply = self._aged(exchange.ask(self._endpoint))
        self._traps.cross(exchange)

    def _aged(self, reply: Reply) -> Reply:
        if stamp := reply.headers.get("Last-Modified"):
            aged = format_datetime(self._age(parsedate_to_datetime(stamp)), usegmt=True)
            return replace(reply, headers={**reply.headers, "Last-Modified": aged})
        return replace(reply, body=re.sub(rb"(?<=<LastModified>)[^<]+", self._age_in_listing, reply.body))

    def _age_in_listing(self, stamp: re.Match[bytes]) -> bytes:
        return self._age(datetime.fromisoformat(stamp[0].decode())).strftime("%Y-%m-%dT%H:%M:%SZ").encode()

    def _age(self, written: datetime) -> datetime:
        return written - AGEING if written < self.horizon else written


def deletes(exchange: Exchange) -> bool:
    return exchange.method == "DELETE" or deletes_in_bulk(exchange)


def deletes_in_bulk(exchange: Exchange) -> bool:
    return exchange.method == "POST" and "delete" in parse_qs(urlsplit(exchange.path).query, keep_blank_values=True)
