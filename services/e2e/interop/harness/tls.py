"""A throwaway certificate."""

import subprocess
from pathlib import Path

from interop.harness.process import HOST


def self_signed(home: Path) -> dict[str, str]:
    """Writes tls.crt, for loopback and its own authority, and tls.key. Returns their contents by a Secret's keys."""
    command = [
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "365"),
        *("-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}", "-keyout", "tls.key", "-out", "tls.crt"),
    ]
    subprocess.run(command, cwd=home, check=True, capture_output=True)
    certificate = (home / "tls.crt").read_text()
    return {"tls.crt": certificate, "ca.crt": certificate, "tls.key": (home / "tls.key").read_text()}
