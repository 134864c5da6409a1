"""A catalog's storage, reached with no Iceberg library in between. Files are named by their exact locations."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from interop.harness.s3 import BUCKET, client
from interop.harness.serac import Serac

AGE_HOURS = 25
"""Just over the least that `orphans.older-than` may be."""


class Store(Protocol):
    def sizes(self, directory: str) -> dict[str, int]:
        """Every file below a directory."""

    def read(self, location: str) -> bytes: ...

    def write(self, location: str, content: bytes) -> None: ...

    def delete(self, location: str) -> None: ...

    def age(self, directory: str, serac: Serac) -> Serac:
        """Returns a Serac to which every file that is now below the directory is AGE_HOURS old."""


class Disk:
    def sizes(self, directory: str) -> dict[str, int]:
        sizes = {}
        with os.scandir(_path(directory)) as entries:
            for entry in entries:
                if entry.is_dir():
                    sizes.update(self.sizes(entry.path))
                elif not entry.name.endswith(".crc"):  # Hadoop's checksums, which it hides from its own listings
                    sizes[f"file://{entry.path}"] = entry.stat().st_size
        return sizes

    def read(self, location: str) -> bytes:
        return _path(location).read_bytes()

    def write(self, location: str, content: bytes) -> None:
        _path(location).parent.mkdir(parents=True, exist_ok=True)
        _path(location).write_bytes(content)

    def delete(self, location: str) -> None:
        _path(location).unlink()

    def age(self, directory: str, serac: Serac) -> Serac:
        then = time.time() - AGE_HOURS * 3600
        for path in _path(directory).rglob("*"):
            os.utime(path, (then, then))
        return serac


class S3:
    def __init__(self, properties: Mapping[str, str]) -> None:
        self._client = client(properties["s3.endpoint"])

    def sizes(self, directory: str) -> dict[str, int]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=f"{_key(directory)}/")
        return {f"s3://{BUCKET}/{each['Key']}": each["Size"] for page in pages for each in page.get("Contents", [])}

    def read(self, location: str) -> bytes:
        return bytes(self._client.get_object(Bucket=BUCKET, Key=_key(location))["Body"].read())

    def write(self, location: str, content: bytes) -> None:
        self._client.put_object(Bucket=BUCKET, Key=_key(location), Body=content)

    def delete(self, location: str) -> None:
        self._client.delete_object(Bucket=BUCKET, Key=_key(location))

    def age(self, directory: str, serac: Serac) -> Serac:
        return serac.later(AGE_HOURS)  # an object cannot be backdated


def _path(location: str) -> Path:
    return Path(location.removeprefix("file:").removeprefix("//"))


def _key(location: str) -> str:
    return location.partition(f"://{BUCKET}/")[2]
