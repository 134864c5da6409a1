import asyncio
import json
import signal
import threading
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from airflow.sdk import Connection

from interop.harness.process import HOST, free_ports, server
from interop.harness.serac import Serac
from interop.harness.tls import self_signed
from lake import TOKENS
from serac_airflow._endpoint import endpoint_of
from serac_airflow.exceptions import SeracError, SeracUnavailableError
from serac_airflow.hooks import SeracHook
from serac_airflow.notifications import SeracCommitNotifier

TOKEN = TOKENS["default"]


@pytest.fixture
def connect(lake, monkeypatch):
    def hook(**fields):
        monkeypatch.setenv("AIRFLOW_CONN_TRIED", lake.connection(**fields))
        return SeracHook("tried")

    return hook


def endpoint(**fields):
    """Makes no call."""
    extra = json.dumps(fields.pop("extra", {}))
    return endpoint_of(Connection(conn_id="tried", conn_type="serac", extra=extra, **{"password": TOKEN} | fields))


def test_airflow_finds_the_hook_by_the_connections_type(lake):
    assert SeracHook.get_hook("serac_viewer").test_connection() == (
        True,
        "Serac knows this connection as token:viewer.",
    )


@pytest.mark.parametrize(
    ("fields", "url"),
    [
        ({"host": "serac.invalid"}, "https://serac.invalid:8470/v1/"),
        ({"host": "serac.invalid", "port": 443}, "https://serac.invalid/v1/"),
        ({"host": "serac.invalid:443"}, "https://serac.invalid/v1/"),
        ({"host": "serac.invalid:443/"}, "https://serac.invalid/v1/"),
        ({"host": "https://serac.invalid:443", "port": 8470}, "https://serac.invalid/v1/"),
        ({"host": "https://serac.invalid/?a=b#/tables"}, "https://serac.invalid/v1/"),
        ({"host": "serac.invalid", "schema": "https"}, "https://serac.invalid/v1/"),
        ({"host": " https://serac.invalid/lake/v1/ "}, "https://serac.invalid/lake/v1/"),
        ({"host": "https://serac.invalid", "port": 9000}, "https://serac.invalid:9000/v1/"),
        ({"host": "localhost"}, "http://localhost:8470/v1/"),
        ({"host": "[::1]:9000"}, "http://[::1]:9000/v1/"),
        ({"host": "http://serac.invalid", "extra": {"allow_plaintext": "True"}}, "http://serac.invalid/v1/"),
    ],
)
def test_a_host_is_taken_as_people_write_it(fields, url):
    assert str(endpoint(**fields).url) == url


@pytest.mark.parametrize(
    ("uri", "url"),
    [
        ("serac://:TOKEN@serac.invalid", "https://serac.invalid:8470/v1/"),
        ("serac://:TOKEN%0A@serac.invalid:9000/", "https://serac.invalid:9000/v1/"),
        ("serac://https://:TOKEN@serac.invalid/lake/serac", "https://serac.invalid/lake/serac/v1/"),
        ("serac://:TOKEN@https%3A%2F%2Fserac.invalid%2Flake", "https://serac.invalid/lake/v1/"),
        ("serac://:bearer%20TOKEN@[::1]:9000", "http://[::1]:9000/v1/"),
        ("https://:TOKEN@serac.invalid/v1", "https://serac.invalid/v1/"),
        ("http://:TOKEN@serac.invalid:8470?allow_plaintext=true", "http://serac.invalid:8470/v1/"),
    ],
)
def test_a_connection_may_be_a_uri(uri, url):
    found = endpoint_of(Connection.from_uri(uri.replace("TOKEN", TOKEN), "tried"))

    assert (str(found.url), found.client_options["headers"]) == (url, {"Authorization": f"Bearer {TOKEN}"})


@pytest.mark.parametrize(("scheme", "proxied"), [("https", True), ("http", False)])
def test_the_environments_proxy_is_used_only_with_tls(scheme, proxied):
    found = endpoint(host=f"{scheme}://serac.invalid", extra={"allow_plaintext": True})

    assert found.client_options["trust_env"] == proxied


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"host": ""}, "JSON API"),
        ({"host": "tls://serac.invalid:8471"}, "JSON API"),
        ({"host": "http://serac.invalid"}, "in plain text"),
        ({"host": "http://serac.invalid", "extra": {"allow_plaintext": "false"}}, "in plain text"),
        ({"host": f"https://airflow:{TOKEN}@serac.invalid"}, "as the connection's password"),
        ({"host": "localhost", "password": f"{TOKEN}\n{TOKEN}"}, "line break"),
        ({"host": "localhost", "extra": {"ca": "ca.crt"}}, "has ca. The options are tls_ca, "),
        ({"host": "localhost", "extra": {"tls_ca": "/absent"}}, "tls_ca is neither"),
        ({"host": "localhost", "extra": {"tls_ca": True}}, "tls_ca must be text"),
        ({"host": "serac.invalid", "schema": "http"}, "in plain text"),
        ({"host": "localhost", "extra": {"tls_key": "/absent"}}, "tls_cert and tls_key"),
        ({"host": "localhost", "extra": {"outage_timeout": "5m"}}, "number of seconds"),
        ({"host": "localhost", "extra": []}, "not a JSON object"),
    ],
)
def test_a_bad_connection_is_refused_without_its_token(fields, said):
    with pytest.raises(SeracError, match=said) as refusal:
        endpoint(**fields)
    assert TOKEN not in "".join(traceback.format_exception(refusal.value))


def test_a_token_may_be_pasted_with_its_line_break_and_must_be_right(connect):
    assert connect(password=f"Bearer {TOKEN}\n").test_connection()[0]
    works, message = connect(password=TOKEN[::-1]).test_connection()
    assert not works
    assert "password of the connection tried" in message


@pytest.mark.parametrize("name", ["a b#c?d=e&f", "50%2F%", "x/../../runs", "t:check", "größe+表", "v1.2"])
def test_a_tables_name_stays_text(namespace, name):
    table = namespace.table(name, files=0)

    assert SeracHook().get_table(table.name)["name"] == table.name
    SeracCommitNotifier(table.name).notify({})


@pytest.mark.parametrize("name", ["", "..", "lake.web", None])
def test_what_is_no_tables_name_is_refused(lake, name):
    with pytest.raises(SeracError, match=r"as catalog\.namespace\.table"):
        SeracHook().get_table(name)


def test_a_listing_has_every_page(namespace, lake, monkeypatch):
    names = [namespace.table(name, files=0).name for name in "abc"]
    hook = SeracHook()
    call = hook.call
    monkeypatch.setattr(hook, "call", lambda method, path, fields: call(method, path, {**fields, "pageSize": 2}))
    lake.serac("tables", namespace.name)

    assert [table["name"] for table in hook.list_tables(namespace.name)] == names


def test_tls_is_verified_and_a_certificate_can_stand_for_the_token(connect, lake, tmp_path):
    authority = self_signed(tmp_path)["ca.crt"]
    cert, key = str(tmp_path / "tls.crt"), str(tmp_path / "tls.key")
    config = json.loads((lake.home / "serac.yaml").read_text())
    config["tls"] = {"cert": cert, "key": key, "client-ca": cert}
    config["auth"]["certificates"] = [{"name": "test", "roles": "viewer"}]
    (tmp_path / "serac.yaml").write_text(json.dumps(config))
    grpc, http = (f"{HOST}:{port}" for port in free_ports(2))
    command = Serac(tmp_path / "serac.yaml", tmp_path / "state").command("up", f"--grpc={grpc}", f"--http={http}")

    with server(
        command, tmp_path, lambda: connect(host=http, extra={"tls_ca": cert}).test_connection()[0], signal.SIGINT
    ):
        assert (
            asyncio.run(connect(host=http, extra={"tls_ca": authority}).acall("GET", "caller"))["name"]
            == "token:default"
        )
        certified = connect(host=http, password="", extra={"tls_ca": cert, "tls_cert": cert, "tls_key": key})
        assert certified.call("GET", "caller")["name"] == "certificate:test"
        for wrong in (f"https://{http}", f"https://{HOST}:{lake.port}"):
            with pytest.raises(SeracError, match="set tls_ca"):
                connect(host=wrong).call("GET", "caller", patience=0)
            with pytest.raises(SeracError, match="set tls_ca"):
                asyncio.run(connect(host=wrong).acall("GET", "caller", patience=0))


@contextmanager
def proxy(*statuses):
    """Answers with each status in turn, and a page that echoes the request's headers. Then it answers as Serac."""
    left = list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = (left.pop(0), str(self.headers)) if left else (200, '{"name": "default"}')
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer((HOST, 0), Handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        try:
            yield f"{HOST}:{listener.server_port}"
        finally:
            listener.shutdown()


def test_a_proxys_errors_are_waited_out(connect):
    with proxy(502, 429) as host:
        assert connect(host=host).call("GET", "caller") == {"name": "default"}
    with proxy(500, 503) as host:
        assert asyncio.run(connect(host=host).acall("GET", "caller")) == {"name": "default"}


def test_a_redirect_is_not_followed(connect):
    with proxy(307) as host, pytest.raises(SeracError, match="No redirect is followed"):
        connect(host=host).call("GET", "caller")


def test_a_refusal_has_its_reason(namespace, lake):
    table = namespace.table(files=0)
    lake.serac("pause", table.name)

    with pytest.raises(SeracError) as refusal:
        SeracHook().call("POST", "runs", {"table": table.name})

    assert (refusal.value.status, refusal.value.reason) == (409, "TABLE_PAUSED")


def test_an_outage_that_lasts_is_reported_without_the_proxys_page(connect):
    with proxy(502) as host, pytest.raises(SeracUnavailableError, match="502 Bad Gateway") as outage:
        connect(host=host, extra={"outage_timeout": 0}).call("GET", "caller")
    assert TOKEN not in str(outage.value)
