"""Calls to Serac's JSON API."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
import tenacity
from airflow.providers.common.compat.connection import get_async_connection
from airflow.providers.common.compat.sdk import BaseHook

from serac_airflow._api import Json, describe, table_path
from serac_airflow._endpoint import Endpoint, endpoint_of
from serac_airflow.exceptions import SeracError, SeracUnavailableError

__all__ = ["SeracHook"]

# A server that hangs up in mid-handshake may be restarting. These faults do not pass.
_FINAL_TLS_FAULTS = ("CERTIFICATE_VERIFY_FAILED", "WRONG_VERSION_NUMBER")


class SeracHook(BaseHook):
    """Calls the Serac that a connection of the type `serac` names."""

    conn_name_attr = "serac_conn_id"
    default_conn_name = "serac_default"
    conn_type = "serac"
    hook_name = "Serac"

    def __init__(self, serac_conn_id: str = default_conn_name) -> None:
        super().__init__()
        self.serac_conn_id = serac_conn_id
        self._endpoint: Endpoint | None = None

    def call(self, method: str, path: str, fields: Json | None = None, *, patience: float | None = None) -> Json:
        """Calls the route below /v1/, with the fields as its query or its body, and returns the answer.

        While Serac is unavailable the call is repeated, for `patience` seconds or the connection's `outage_timeout`.
        So give a request that starts a run an `idempotencyKey`.
        """
        endpoint = self._endpoint = self._endpoint or endpoint_of(self.get_connection(self.serac_conn_id))

        def attempt() -> Json:
            with self._reaching(endpoint), httpx.Client(**endpoint.client_options) as client:
                return self._answer(client.request(**_request(method, path, fields)))

        return tenacity.Retrying(**self._retries(endpoint, patience))(attempt)

    async def acall(self, method: str, path: str, fields: Json | None = None, *, patience: float | None = None) -> Json:
        """Is `call` for a triggerer."""
        endpoint = self._endpoint = self._endpoint or endpoint_of(await get_async_connection(self.serac_conn_id))

        async def attempt() -> Json:
            with self._reaching(endpoint):
                async with httpx.AsyncClient(**endpoint.client_options) as client:
                    return self._answer(await client.request(**_request(method, path, fields)))

        return await tenacity.AsyncRetrying(**self._retries(endpoint, patience))(attempt)

    def get_table(self, table: str) -> Json:
        """Returns a table with its health, as it was last scanned."""
        found: Json = self.call("GET", table_path(table))["table"]
        return found

    def list_tables(self, match: str = "") -> list[Json]:
        """Returns the tables of a catalog, a namespace or a glob. It fails rather than leave some out."""
        tables: list[Json] = []
        query = {"match": match}
        while True:
            page = self.call("GET", "tables", query)
            for unlisted in page.get("catalogProblems", []):
                raise SeracError(f"Serac cannot list {unlisted['catalog']}: {describe(unlisted['problem'])}")
            tables += page.get("tables", [])
            if not page.get("nextPageToken"):
                return tables
            query["pageToken"] = page["nextPageToken"]

    def test_connection(self) -> tuple[bool, str]:
        try:
            return True, f"Serac knows this connection as {self.call('GET', 'caller', patience=0)['name']}."
        except SeracError as error:
            return False, str(error)

    def _retries(self, endpoint: Endpoint, patience: float | None) -> dict[str, Any]:
        def report(state: tenacity.RetryCallState) -> None:
            self.log.warning("Trying again: %s", state.outcome and state.outcome.exception())

        return {
            "retry": tenacity.retry_if_exception_type(SeracUnavailableError),
            "stop": tenacity.stop_after_delay(endpoint.outage_timeout if patience is None else patience),
            "wait": tenacity.wait_random_exponential(multiplier=0.5, max=15),
            "before_sleep": report,
            "reraise": True,
        }

    @contextmanager
    def _reaching(self, endpoint: Endpoint) -> Iterator[None]:
        try:
            yield
        except httpx.TransportError as error:
            failure = f"Cannot reach Serac at {endpoint.url}: {str(error) or type(error).__name__}."
            if _is_bad_tls(error):
                raise SeracError(
                    f"{failure} In the connection {self.serac_conn_id}, set tls_ca to the authority of Serac's "
                    "certificate and use a host that the certificate names, or write http:// if Serac has no TLS."
                ) from None
            raise SeracUnavailableError(
                f"{failure} Check that it is up, and that the connection {self.serac_conn_id} has its HTTP address."
            ) from None

    def _answer(self, response: httpx.Response) -> Json:
        status = response.status_code
        try:
            body = response.json()
        except ValueError:
            body = None
        if isinstance(body, dict) and response.is_success:
            return body
        reason = None
        if response.is_redirect:
            message = (
                f"{response.url} answered {status} {response.reason_phrase}. No redirect is followed, so that the "
                f"token stays where it was meant to go. Give the connection {self.serac_conn_id} Serac's own address."
            )
        elif isinstance(body, dict) and isinstance(body.get("message"), str):
            message, reason = describe(body), body.get("reason")
        else:
            # Another server's page is not shown, since it may echo the request's headers.
            message = (
                f"{response.url} answered {status} {response.reason_phrase}, and not as Serac does. "
                f"Check the scheme, host and port of the connection {self.serac_conn_id}, and any proxy between."
            )
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            message += f" The token is the password of the connection {self.serac_conn_id}."
        may_pass = response.is_server_error or status == httpx.codes.TOO_MANY_REQUESTS
        raise (SeracUnavailableError if may_pass else SeracError)(message, status, reason)


def _request(method: str, path: str, fields: Json | None) -> dict[str, Any]:
    carried = {"json": fields or {}} if method.upper() == "POST" else {"params": fields}
    # Without the slash, the "tables" of tables:refresh would be read as a URL's scheme.
    return {"method": method, "url": "/" + path.lstrip("/"), **carried}


def _is_bad_tls(error: BaseException | None) -> bool:
    while error:
        if isinstance(error, ssl.SSLError) and getattr(error, "reason", "") in _FINAL_TLS_FAULTS:
            return True
        error = error.__cause__ or error.__context__
    return False
