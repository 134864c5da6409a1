"""Serac's whole command, at its default settings."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from bench.cost import Cost, launch
from bench.engines.engine import Engine, Run
from bench.jobs import Expiry, Job, ManifestRewrite, Rewrite, Sweep
from bench.results import NoResult, Status
from bench.session import CORES
from bench.stage import IDENTIFIER, Copy
from interop.harness.serac import Json, Serac, Settings, run_flags

# Whether these have work would depend on the age of the cached table.
NO_DELETION = {"expire.enabled": "false", "orphans.enabled": "false"}
DELETE_AT_ONCE = {"delete.delay": "0s", "orphans.trash": "0s"}


@dataclass(frozen=True)
class SeracEngine(Engine):
    binary: Path
    settings: Settings = field(default_factory=dict)

    def version(self) -> str:
        return launch([str(self.binary), "--version"])[1].stdout.strip().removeprefix("serac ")

    def run(self, job: Job, copy: Copy) -> Run:
        return Run(self.call(copy, *flags(job), *run_flags(self.settings, None)))

    def call(self, copy: Copy, *arguments: str, state: str = "state") -> Cost:
        config = copy.home / "serac.yaml"
        config.write_text(json.dumps({"catalog": {copy.catalog: copy.properties}}))
        serac = Serac(config, copy.home / state, binary=self.binary)
        return serac_command(serac, "run", f"{copy.catalog}.{IDENTIFIER}", *arguments)[0]


def flags(job: Job) -> list[str]:
    match job:
        case Rewrite():
            settings = {"compact.sort-order": job.order, "compact.target-file-size": job.target_size}
            return run_flags({**NO_DELETION, **{key: value for key, value in settings.items() if value}}, None)
        case Expiry():
            retention = {"expire.older-than": "0s", "expire.retain-last": job.retain_last}
            return ["--allow-delete", *run_flags({**retention, **DELETE_AT_ONCE}, "expire")]
        case Sweep():
            return ["--allow-delete", *run_flags(DELETE_AT_ONCE, "orphans")]
        case ManifestRewrite():
            return run_flags(None, "manifests")


def serac_command(serac: Serac, *arguments: str, cores: int = CORES) -> tuple[Cost, Json]:
    cost, done = launch(serac.command(*arguments), serac.environment, cores=cores)
    if done.returncode != 0:
        raise NoResult(Status.FAILED, f"serac {' '.join(arguments)}:\n{done.stderr}{done.stdout}")
    return cost, json.loads(done.stdout)
