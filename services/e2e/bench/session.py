"""Spark, as it is set up to build tables and to race."""

import os
from contextlib import AbstractContextManager, ExitStack
from functools import cached_property
from pathlib import Path

from pyspark.sql import SparkSession

from bench.recipe import TABLES
from interop.harness.spark import spark_session

CORES = len(os.sched_getaffinity(0))
MEMORY_GIB = 8
"""What each engine but Serac may use."""


def tuned_spark(home: Path, heap_gib: int = MEMORY_GIB) -> AbstractContextManager[SparkSession]:
    settings = {
        "spark.master": f"local[{CORES}]",
        "spark.driver.memory": f"{heap_gib}g",
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.sql.shuffle.partitions": str(CORES),
        # Java writes gzip to a table that names no codec, as PyIceberg's do not.
        "spark.sql.iceberg.compression-codec": "zstd",
        # By default a sweep lists each partition in a task of its own, which takes twice as long.
        "spark.sql.sources.parallelPartitionDiscovery.parallelism": str(CORES),
    }
    return spark_session(home, settings, TABLES)


class Session(ExitStack):
    """What the workloads of one invocation share."""

    def __init__(self, cache: Path, scratch: Path, serac: Path) -> None:
        super().__init__()
        self.cache, self.scratch, self.serac = cache, scratch, serac

    @cached_property
    def spark(self) -> SparkSession:
        """Builds tables and serves catalogs. It is never timed, and starts only when it is needed."""
        return self.enter_context(tuned_spark(self.scratch, heap_gib=4))
