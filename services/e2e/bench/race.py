"""One job, done by each engine on a copy of the same table."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property

from bench import checks, contents
from bench.engines.bare import DuckDB, FileCopy
from bench.engines.bergman import Bergman
from bench.engines.engine import Engine
from bench.engines.iceberg_go import IcebergGo
from bench.engines.serac import SeracEngine
from bench.engines.spark import Spark
from bench.engines.zamboni import Zamboni
from bench.jobs import Job, Rewrite
from bench.results import Input, NoResult, Record, Result, Status
from bench.stage import Stage

SERAC = ("serac", "serac-verified", "serac-tenth")
PEERS = ("iceberg-go", "bergman", "zamboni")
ENGINES = (*SERAC, "copy", "duckdb", "spark-cold", "spark", *PEERS)
"""In the order in which they run."""
ONLY_REWRITE = ("serac-verified", "copy", "duckdb")

SCANS = 3
"""Of the outputs that a bar compares."""
SHORT_CALLS = 3
"""Of warm Spark, on the jobs that read no rows."""
PATIENCE = 3
"""A peer is stopped at this multiple of Serac's time, or at the time limit if that is later."""


@dataclass(frozen=True)
class Rules:
    engines: Collection[str]
    repeats: int
    time_limit: float
    check: bool
    resume: bool


@dataclass(frozen=True)
class Race:
    job: Job
    speedups: Mapping[str, float] = field(default_factory=dict)
    """The bars: how many times as fast as each of these engines Serac must be."""
    engines: Collection[str] = ENGINES

    def run(self, stage: Stage, rules: Rules, record: Record) -> Iterator[str]:
        """Yields the name of each engine once its result is in the record."""
        heat, binary = Heat(self.job, stage, rules.check), stage.session.serac
        if any(result.input.key != heat.input.key for result in record.engines.values()):
            record.engines.clear()
        with ExitStack() as processes:
            spark = Spark(stage.new_directory(), processes)
            measures: dict[str, Callable[[], Result]] = {
                "serac": lambda: heat.measure(SeracEngine(binary), rules.repeats, SCANS),
                "serac-verified": lambda: heat.measure(SeracEngine(binary, {"compact.verify": "full"})),
                "serac-tenth": lambda: heat.measure_tenth(SeracEngine(binary), rules.repeats),
                "copy": lambda: replace(heat, checked=False).measure(FileCopy(), rules.repeats),
                "duckdb": lambda: heat.measure(DuckDB()),
                "spark-cold": lambda: heat.measure(spark),
                "spark": lambda: heat.measure_warm(spark),
                "iceberg-go": lambda: heat.measure(IcebergGo(_limit(rules, record))),
                "bergman": lambda: heat.measure(Bergman(_limit(rules, record), stage.session)),
                "zamboni": lambda: heat.measure(Zamboni(_limit(rules, record))),
            }
            for name in ENGINES:
                kept = rules.resume and name in record.engines and record.engines[name].status != Status.ABSENT
                if name in rules.engines and self._takes(name, stage) and not kept:
                    record.engines[name] = measures[name]()
                    yield name
                if name == "spark":
                    processes.close()

    def _takes(self, engine: str, stage: Stage) -> bool:
        if engine == "serac-tenth" and stage.scale < 1:
            return False  # a table is never much smaller than at scale 0.1
        return engine in self.engines and (isinstance(self.job, Rewrite) or engine not in ONLY_REWRITE)


@dataclass(frozen=True)
class Heat:
    """A job on a table of one scale."""

    job: Job
    stage: Stage
    checked: bool

    @cached_property
    def input(self) -> Input:
        copy = self.stage.restore()
        table = copy.load()
        if isinstance(self.job, Rewrite):
            held = contents.data_files(table)
            files, size = len(held), sum(file.file_size_in_bytes for file in held)
        else:
            files, size = len(stored := copy.stored()), sum(stored.values())
        return Input(key=self.stage.recipe.key(), files=files, size=size, snapshots=len(table.snapshots()))

    def measure(self, engine: Engine, repeats: int = 1, scans: int = 1) -> Result:
        check = self._check if self.checked else None
        result = Result(version=engine.version(), status=Status.DONE if check else Status.UNCHECKED, input=self.input)
        for _ in range(repeats):
            copy = self.stage.restore(engine.catalog)
            os.sync()  # so that no engine pays for flushing what came before it
            try:
                run = engine.run(self._scaled_job, copy)
                result.costs.append(run.cost)
                if check:
                    result.outputs.append(output := check(copy, run.bare))
                    if output.scan:
                        more = [contents.read(copy.load(), copy.home) for _ in range(scans // repeats - 1)]
                        output.scan = min([output.scan, *map(contents.scan_seconds, more)])
            except NoResult as failure:
                result.status, result.reason = failure.status, str(failure)
                result.costs += [failure.cost] if failure.cost else []
                break
            finally:
                shutil.rmtree(copy.home)
        return result

    def measure_tenth(self, engine: Engine, repeats: int) -> Result:
        with self.stage.tenth().held() as tenth:
            return replace(self, stage=tenth).measure(engine, repeats)

    def measure_warm(self, spark: Spark) -> Result:
        if not spark.runs:
            warm_up = replace(self, checked=False)
            (warm_up.measure_tenth if self.stage.scale >= 1 else warm_up.measure)(spark, 1)
        if isinstance(self.job, Rewrite):
            return self.measure(spark, scans=SCANS)
        # One short call leaves much of the JVM's compiling still to do.
        replace(self, checked=False).measure(spark)
        return self.measure(spark, SHORT_CALLS)

    @cached_property
    def _check(self) -> checks.Check:
        return checks.prepare(self.job, self.stage.restore())

    @property
    def _scaled_job(self) -> Job:
        """A target size of a workload's own shrinks with the table, so that there are as many files."""
        if isinstance(self.job, Rewrite) and self.job.target_size:
            return replace(self.job, target_size=round(self.job.target_size * self.stage.scale))
        return self.job


def _limit(rules: Rules, record: Record) -> float:
    ours = record.engines.get("serac")
    return round(max(rules.time_limit, PATIENCE * ours.median.wall if ours and ours.timed else 0))
