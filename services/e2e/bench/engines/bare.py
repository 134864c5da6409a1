"""Contenders that know nothing of Iceberg. They are handed each partition's files, and commit nothing."""

import platform
import sys
from pathlib import Path

import duckdb

from bench import contents
from bench.engines.engine import Engine, Run, timed
from bench.jobs import Job, Rewrite
from bench.results import NoResult, Status
from bench.stage import Copy

RUN_SCRIPT = "import duckdb; duckdb.connect().execute(open('script.sql').read())"


class DuckDB(Engine):
    def version(self) -> str:
        return duckdb.__version__

    def run(self, job: Job, copy: Copy) -> Run:
        assert isinstance(job, Rewrite)
        if job.zorder:
            raise NoResult(Status.CANNOT, "it has no Z-order")
        table, written = copy.load(), {}
        order = f"ORDER BY {job.order}" if job.columns else ""
        script = [contents.DUCKDB_SETTINGS, f"SET preserve_insertion_order = {bool(order)}"]
        for n, (value, partition) in enumerate(contents.read(table, copy.home).items()):
            output = str(copy.home / f"{n}.parquet")
            script.append(f"COPY ({partition.rows} {order}) TO '{output}' (COMPRESSION zstd)")
            written[value] = contents.bare(table, [output])
        (copy.home / "script.sql").write_text(";\n".join(script))
        return Run(timed([sys.executable, "-c", RUN_SCRIPT], copy.home), written)


class FileCopy(Engine):
    """The limit: the bytes of the data files are put end to end, and reach the disk."""

    def version(self) -> str:
        return f"on Linux {platform.release().partition('-')[0]}"

    def run(self, job: Job, copy: Copy) -> Run:
        paths = [contents.local(file.file_path) for file in contents.data_files(copy.load())]
        (copy.home / "paths").write_text("\0".join(paths))
        cost = timed(["sh", "-c", "xargs --null cat < paths > copy && sync copy"], copy.home)
        if (copy.home / "copy").stat().st_size != sum(Path(path).stat().st_size for path in paths):
            raise NoResult(Status.WRONG, "the copy is not the size of the files")
        return Run(cost)
