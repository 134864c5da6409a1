"""iceberg-go's command."""

from bench.engines.engine import Peer, Run
from bench.jobs import DEFAULT_TARGET_SIZE, Expiry, Job, ManifestRewrite, Rewrite, Sweep
from bench.results import NoResult, Status
from bench.stage import IDENTIFIER, Copy


class IcebergGo(Peer):
    program = "iceberg"

    def run(self, job: Job, copy: Copy) -> Run:
        catalog = {
            "catalog": "sql",
            "catalog-name": copy.catalog,
            "sql-driver": "sqliteshim",
            "sql-dialect": "sqlite",
            "uri": f"file:{copy.database}",
            "warehouse": copy.warehouse.as_uri(),
        }
        return self.call([*(f"--{key}={value}" for key, value in catalog.items()), *_command(job)], copy)


def _command(job: Job) -> list[str]:
    match job:
        case Rewrite(columns=()):
            return ["compact", "run", IDENTIFIER, f"--target-file-size={job.target_size or DEFAULT_TARGET_SIZE}"]
        case Rewrite():
            raise NoResult(Status.CANNOT, "its command only binpacks")
        case Expiry():
            return ["expire-snapshots", IDENTIFIER, "--older-than=1s", f"--retain-last={job.retain_last}", "--yes"]
        case Sweep():
            return ["clean-orphan-files", IDENTIFIER, "--yes"]
        case ManifestRewrite():
            return ["rewrite-manifests", IDENTIFIER]
