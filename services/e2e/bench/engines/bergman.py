"""Bergman, which reaches a table only through a REST catalog."""

import json
from contextlib import closing

from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table.update import SetLocationUpdate

from bench.engines.engine import Peer, Run
from bench.jobs import DEFAULT_TARGET_SIZE, Expiry, Job, ManifestRewrite, Rewrite, Sweep
from bench.results import NoResult, Status
from bench.session import MEMORY_GIB, Session
from bench.stage import IDENTIFIER, Copy
from interop.harness.spark import java


class Bergman(Peer):
    program = "bergman"
    catalog = "rest"

    def __init__(self, limit: float, session: Session) -> None:
        super().__init__(limit)
        self._session = session

    def run(self, job: Job, copy: Copy) -> Run:
        self.require_installed()
        operation, settings = _operation(job)
        if isinstance(job, Rewrite) and copy.load().format_version > 2:
            raise NoResult(Status.CANNOT, "it refuses to rewrite tables of format version 3")
        with closing(java(self._session.spark).serac.interop.RestCatalogServer(copy.java_properties)) as server:
            client = RestCatalog(self.catalog, uri=server.uri())
            table = client.load_table(IDENTIFIER)  # so that the server is not cold
            if isinstance(job, Expiry):
                # Hadoop writes file:/x for file:///x, and Bergman deletes only under a location that is spelled alike.
                location = table.location().replace("file:///", "file:/")
                client.commit_table(table, (), (SetLocationUpdate(location=location),))
            catalog = {"name": self.catalog, "uri": server.uri(), "warehouse": copy.warehouse.as_uri()}
            rule = {"match": f"{self.catalog}.{IDENTIFIER}", **settings}
            (copy.home / "bergman.toml").write_text(_toml("catalogs", catalog) + _toml("rules", rule))
            try:
                return self.call(["--config=bergman.toml", "run", f"--only={operation}"], copy)
            except NoResult as failure:
                if "disagree about where its files are" in str(failure):
                    raise NoResult(Status.CANNOT, "it refuses a table with Hadoop's `file:/` paths") from failure
                raise


def _operation(job: Job) -> tuple[str, dict[str, object]]:
    match job:
        case Rewrite(zorder=False):
            return "compact", {
                "compaction.enabled": True,
                "compaction.target_file_size": job.target_size or DEFAULT_TARGET_SIZE,
                "compaction.max_sort_memory": MEMORY_GIB << 30,
                "compaction.trigger.min_file_age": "0s",
                **({"compaction.sort": job.columns} if job.columns else {}),
            }
        case Rewrite():
            raise NoResult(Status.CANNOT, "it has no Z-order")
        case Expiry():
            retention = {"snapshots.max_age": "1s", "snapshots.min_to_keep": job.retain_last}
            return "expire-snapshots", {**retention, "snapshots.delete_files": True}
        case Sweep():
            return "remove-orphans", {"orphans.enabled": True, "orphans.mode": "delete"}
        case ManifestRewrite():
            return "rewrite-manifests", {"manifests.rewrite": True}


def _toml(array: str, element: dict[str, object]) -> str:
    return f"[[{array}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in element.items())
