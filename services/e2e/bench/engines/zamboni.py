"""iceberg-zamboni's local engine, which is PyIceberg and DuckDB."""

import json
import re

from bench.engines.engine import Peer, Run
from bench.jobs import DEFAULT_TARGET_SIZE, Expiry, Job, ManifestRewrite, Rewrite, Sweep
from bench.results import NoResult, Status
from bench.session import CORES, MEMORY_GIB
from bench.stage import IDENTIFIER, Copy

IN_MEMORY_BYTES = 1 << 30
"""Larger groups are streamed, which is slower. It is the size as stored."""


class Zamboni(Peer):
    program = "zamboni"
    catalog = "local"

    def run(self, job: Job, copy: Copy) -> Run:
        resources = [f"--threads={CORES}", f"--duckdb-memory-limit-bytes={MEMORY_GIB << 30}"]
        arguments = [*_command(job, copy), IDENTIFIER, f"--local-warehouse={copy.home}", *resources, "--yes"]
        try:
            return self.call(arguments, copy)
        except NoResult as failure:
            if refusal := re.search(r"\[blocker\] ([\w-]+)", str(failure)):
                raise NoResult(Status.CANNOT, f"it refuses the table: `{refusal[1]}`") from failure
            raise


def _command(job: Job, copy: Copy) -> list[str]:
    match job:
        case Rewrite():
            target = job.target_size or DEFAULT_TARGET_SIZE
            command = ["compact", f"--target-file-size-bytes={target}", f"--memory-budget-bytes={IN_MEMORY_BYTES}"]
            if job.zorder:
                ordering = {"mode": "zorder", "zorder": {"columns": job.columns}}
                namespace, name = IDENTIFIER.split(".")
                table = {"ordering": ordering, "target_file_size_bytes": target}
                config = {"version": 2, "warehouse": "local", "namespaces": {namespace: {"tables": {name: table}}}}
                (copy.home / "table-config.json").write_text(json.dumps(config))
                return [*command, "--rewrite-all", "--table-config=table-config.json"]
            return [*command, "--rewrite-all", f"--sort-by={job.order}"] if job.columns else command
        case Expiry():
            return ["expire", "--max-snapshot-age-days=0", f"--min-snapshots-to-keep={job.retain_last}"]
        case Sweep():
            return ["remove-orphans"]
        case ManifestRewrite():
            return ["rewrite-manifests"]
