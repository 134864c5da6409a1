"""Runs the workloads, prints what each engine took, and fails if Serac misses a bar."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.jobs import CORES
from bench.stage import TABLES, Stage
from bench.trial import Trial, serac_run, spark_call, trial
from bench.workloads import MIB, WORKLOADS, Workload
from interop.harness.spark import spark_session
from interop.harness.table import Table

SPARK = {
    "spark.master": f"local[{CORES}]",
    "spark.driver.memory": "4g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.sql.shuffle.partitions": str(CORES),
    # By default a sweep lists each partition in a task of its own, which takes twice as long.
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(CORES),
}


def main() -> int:
    names = [workload.name for workload in WORKLOADS]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--cache", type=Path, required=True, help="where generated tables are kept")
    parser.add_argument("--repeats", type=int, default=3, help="measured runs of each engine")
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(names):
        parser.error(f"no workload is named {', '.join(unknown)}; there are {', '.join(names)}")

    passed = True
    with (
        tempfile.TemporaryDirectory(prefix="serac-bench-") as scratch,
        spark_session(Path(scratch), SPARK, TABLES) as spark,
    ):
        for workload in WORKLOADS:
            if workload.name in (options.workloads or names):
                print(f"\n{workload.name}, on {CORES} cores", flush=True)
                cache = options.cache.resolve() / workload.name
                stage = Stage(spark, workload.recipe, cache, Path(scratch, workload.name))
                passed &= compare(workload, stage, options.repeats)
    return 0 if passed else 1


def compare(workload: Workload, stage: Stage, repeats: int) -> bool:
    """Sets Serac's median run against Spark's fastest, so that noise and warm-up count in Spark's favour."""
    job = workload.job
    print(f"  input: {describe(stage.copy())}")
    print(f"  {'':<16}{'wall s':>8}{'CPU s':>8}{'peak MiB':>10}{'files':>8}{'their MiB':>11}", flush=True)

    runs = sorted((trial(serac_run, job, stage.copy()) for _ in range(repeats)), key=wall)
    ours = show("serac, median", runs[repeats // 2])
    peak = max(run.cost.peak_memory for run in runs)
    bars = {f"peak memory {peak / MIB:.0f} MiB, under {workload.max_memory // MIB}": peak < workload.max_memory}

    if workload.min_speedup is not None:
        show("Spark, warm-up", trial(spark_call, job, stage.copy()))
        spark_runs = [trial(spark_call, job, stage.copy()) for _ in range(repeats)]
        theirs = show("Spark, fastest", min(spark_runs, key=wall))
        speedup, size_ratio = wall(theirs) / wall(ours), ours.outcome.size / theirs.outcome.size
        bars[f"{speedup:.1f}x as fast as Spark, at least {workload.min_speedup}"] = speedup >= workload.min_speedup
        bars["the same result as Spark"] = len({run.outcome.result for run in runs + spark_runs}) == 1
        if job.max_size_ratio is not None:
            bars[f"output {size_ratio:.3f} of Spark's, at most {job.max_size_ratio}"] = size_ratio <= job.max_size_ratio

    for bar, met in bars.items():
        print(f"  {'ok' if met else 'MISSED':<7}{bar}")
    return all(bars.values())


def describe(table: Table) -> str:
    stored = table.stored()
    return f"{len(table.snapshots())} snapshots, {len(stored)} files in storage, {sum(stored.values()) / MIB:.1f} MiB"


def wall(run: Trial) -> float:
    return run.cost.wall


def show(label: str, run: Trial) -> Trial:
    cost = f"{run.cost.wall:>8.2f}{run.cost.cpu:>8.2f}{run.cost.peak_memory / MIB:>10.0f}"
    print(f"  {label:<16}{cost}{run.outcome.files:>8}{run.outcome.size / MIB:>11.1f}", flush=True)
    return run


if __name__ == "__main__":
    sys.exit(main())
