"""A mock OIDC provider, with a login page, the code flow with PKCE, and refresh tokens that are good once."""

import base64
import hashlib
import html
import json
import secrets
import time
from typing import ClassVar
from urllib.parse import parse_qsl, urlencode, urlsplit

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from console.servers import Site

CLIENT = "serac-console"
KEY = rsa.generate_private_key(public_exponent=65537, key_size=2048)
GROUPS = {"sales-user": ["sales"], "lapsing-user": ["sales"], "outsider": []}
"""The first token of lapsing-user has expired already."""


def _encode(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).rstrip(b"=").decode()


class Issuer(Site):
    grants: ClassVar[dict[str, dict[str, str]]] = {}

    @property
    def origin(self) -> str:
        return f"http://{self.headers['Host']}"

    def do_GET(self) -> None:
        address = urlsplit(self.path)
        if address.path == "/login":
            self._login(dict(parse_qsl(address.query)))
        elif address.path == "/keys":
            modulus = _encode(KEY.public_key().public_numbers().n.to_bytes(256))
            self._answer(200, {"keys": [{"kty": "RSA", "alg": "RS256", "kid": "1", "n": modulus, "e": "AQAB"}]})
        else:
            paths = {"authorization_endpoint": "/login", "token_endpoint": "/token", "jwks_uri": "/keys", "issuer": ""}
            self._answer(200, {name: self.origin + path for name, path in paths.items()})

    def do_POST(self) -> None:
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        grant = self.grants.pop(form.get("code") or form["refresh_token"], None)
        challenge = _encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest())
        proof = {"code_challenge": challenge, "redirect_uri": form.get("redirect_uri"), "client_id": form["client_id"]}
        if not grant or ("code" in form and any(grant[name] != value for name, value in proof.items())):
            self._answer(400, {"error": "invalid_grant"})
            return
        life = -3600 if grant["user"] == "lapsing-user" and "code" in form else 3600
        token = self._token(grant["user"], life)
        self._answer(200, {"access_token": "opaque", "id_token": token, "refresh_token": self._remember(grant)})

    def _login(self, asked: dict[str, str]) -> None:
        outcomes = {user: {"code": self._remember({**asked, "user": user})} for user in GROUPS}
        links = []
        for text, outcome in {**outcomes, "Refuse": {"error": "access_denied"}}.items():
            back = f"{asked['redirect_uri']}?{urlencode({**outcome, 'state': asked['state']})}"
            links.append(f'<p><a href="{html.escape(back)}">{text}</a>')
        self.reply(200, "".join(links), {"Content-Type": "text/html"})

    def _remember(self, grant: dict[str, str]) -> str:
        secret = secrets.token_hex()
        self.grants[secret] = grant
        return secret

    def _token(self, user: str, life: int) -> str:
        claims = {
            "iss": self.origin,
            "aud": CLIENT,
            "sub": user,
            "groups": GROUPS[user],
            "exp": int(time.time()) + life,
        }
        signed = ".".join(_encode(json.dumps(part).encode()) for part in ({"alg": "RS256", "kid": "1"}, claims))
        return f"{signed}.{_encode(KEY.sign(signed.encode(), padding.PKCS1v15(), hashes.SHA256()))}"

    def _answer(self, status: int, body: object) -> None:
        self.reply(status, json.dumps(body), {"Content-Type": "application/json"})
