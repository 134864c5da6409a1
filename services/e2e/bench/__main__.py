"""Runs the workloads, prints what each engine took, and fails if Serac misses a bar."""

import argparse
import sys
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

from bench.stage import Stage
from bench.trial import CORES, Trial, digest, serac_run, spark_rewrite, trial
from bench.workloads import MIB, WORKLOADS, Workload
from interop.harness.spark import spark_session

SPARK = {
    "spark.master": f"local[{CORES}]",
    "spark.driver.memory": "4g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.sql.shuffle.partitions": str(CORES),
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
    with tempfile.TemporaryDirectory(prefix="serac-bench-") as scratch, spark_session(Path(scratch), SPARK) as spark:
        for workload in WORKLOADS:
            if workload.name in (options.workloads or names):
                print(f"\n{workload.name}, on {CORES} cores", flush=True)
                stage = Stage(spark, workload, options.cache.resolve(), Path(scratch))
                passed &= compare(spark, workload, stage, options.repeats)
    return 0 if passed else 1


def compare(spark: SparkSession, workload: Workload, stage: Stage, repeats: int) -> bool:
    """Sets Serac's median run against Spark's fastest, so that noise and warm-up count in Spark's favour."""
    expected = digest(spark, workload.expected_rows)
    inputs = stage.copy().files()
    print(f"  input: {len(inputs)} files, {sum(file.size for file in inputs) / MIB:.1f} MiB")
    print(f"  {'':<16}{'wall s':>8}{'CPU s':>8}{'peak MiB':>10}{'files':>7}{'output MiB':>12}", flush=True)

    runs = sorted((trial(serac_run, stage.copy(), expected) for _ in range(repeats)), key=wall)
    ours = show("serac, median", runs[repeats // 2])
    peak = max(run.cost.peak_memory for run in runs)
    bars = {f"peak memory {peak / MIB:.0f} MiB, under {workload.max_memory // MIB}": peak < workload.max_memory}

    if workload.min_speedup is not None:
        show("Spark, warm-up", trial(spark_rewrite, stage.copy(), expected))
        theirs = show(
            "Spark, fastest", min((trial(spark_rewrite, stage.copy(), expected) for _ in range(repeats)), key=wall)
        )
        speedup, size_ratio = wall(theirs) / wall(ours), ours.size / theirs.size
        bars[f"{speedup:.1f}x as fast as Spark, at least {workload.min_speedup}"] = speedup >= workload.min_speedup
        bars[f"output {size_ratio:.3f} of Spark's, at most {workload.max_size_ratio}"] = (
            size_ratio <= workload.max_size_ratio
        )

    for bar, met in bars.items():
        print(f"  {'ok' if met else 'MISSED':<7}{bar}")
    return all(bars.values())


def wall(run: Trial) -> float:
    return run.cost.wall


def show(label: str, run: Trial) -> Trial:
    cost = f"{run.cost.wall:>8.2f}{run.cost.cpu:>8.2f}{run.cost.peak_memory / MIB:>10.0f}"
    print(f"  {label:<16}{cost}{run.files:>7}{run.size / MIB:>12.1f}", flush=True)
    return run


if __name__ == "__main__":
    sys.exit(main())
