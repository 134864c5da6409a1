"""Holds a race's results against its bars. A bar whose engines have not run is left out."""

from collections.abc import Iterator, Mapping

from bench.jobs import Rewrite, Writing
from bench.printing import MIB
from bench.race import PEERS, SERAC, Race
from bench.results import Bars, Result, Status
from bench.session import CORES

MAX_MEMORY = 512 * MIB
MAX_SIZE_RATIO = 1.05
MAX_SCAN_RATIO = 1.1
"""No slower, but for the noise of a scan."""
MIN_BUSY_SHARE = 0.8
MAX_TIME_PER_DATA = 1.1

TITLES = {"spark": "warm Spark", "duckdb": "DuckDB"}

Verdicts = Iterator[tuple[str, bool]]


def judge(race: Race, results: Mapping[str, Result]) -> Bars:
    # Without these there is no comparison, so their failure is not passed over as a peer's is.
    essential = {name: results[name] for name in (*SERAC, "spark", *race.speedups) if name in results}
    bars = {f"{name} {result.status}: {result.reason}": False for name, result in essential.items() if not result.timed}
    timed = {name: result for name, result in results.items() if result.timed}
    if ours := timed.get("serac"):
        bars |= _speed(race, ours, results)
        bars |= _resources(race, ours, timed.get("serac-tenth"))
        if isinstance(race.job, Writing) and "spark" in timed:
            bars |= _output(ours, timed["spark"])
    return bars


def _speed(race: Race, ours: Result, results: Mapping[str, Result]) -> Verdicts:
    for name, result in results.items():
        speedup = result.median.wall / ours.median.wall if result.costs else 0
        if result.timed and (least := race.speedups.get(name)):
            yield f"{speedup:.2f}x as fast as {TITLES[name]}, at least {least:g}", speedup >= least
        elif name in PEERS and (result.timed or result.status == Status.OVER):
            yield f"{'' if result.timed else 'over '}{speedup:.2f}x as fast as {name}, and must be ahead", speedup > 1


def _resources(race: Race, ours: Result, tenth: Result | None) -> Verdicts:
    yield f"peak memory {ours.peak_memory / MIB:.0f} MiB, under {MAX_MEMORY // MIB}", ours.peak_memory < MAX_MEMORY
    rewrite = isinstance(race.job, Rewrite)
    if rewrite:
        busy, least = ours.median.cpu / ours.median.wall, MIN_BUSY_SHARE * CORES
        yield f"{busy:.2f} of {CORES} cores busy, at least {least:.1f}", busy >= least
    if tenth:
        data = ours.input.size / tenth.input.size if rewrite else ours.input.files / tenth.input.files
        time, most = ours.median.wall / tenth.median.wall, MAX_TIME_PER_DATA * data
        yield f"{data:.1f} times the data in {time:.1f} times the time, at most {most:.1f}", time <= most


def _output(ours: Result, spark: Result) -> Verdicts:
    if ours.size and spark.size:
        size = ours.size / spark.size
        yield f"output {size:.3f} of Spark's size, at most {MAX_SIZE_RATIO}", size <= MAX_SIZE_RATIO
    if ours.scan and spark.scan:
        scan = ours.scan / spark.scan
        yield f"output scans in {scan:.2f} of the time of Spark's, at most {MAX_SCAN_RATIO}", scan <= MAX_SCAN_RATIO
    our_layouts, their_layouts = (
        [(output.skipped, output.skipped / output.files) for output in result.outputs if output.skipped is not None]
        for result in (ours, spark)
    )
    if our_layouts and their_layouts:
        # Both engines sample, so layouts vary: it is Serac's worst that counts.
        count, share = map(min, zip(*our_layouts, strict=True))
        (their_count, their_share), *_ = their_layouts
        yield f"a box skips {count:.1f} files, at least Spark's {their_count:.1f}", count >= their_count
        yield f"a box skips {share:.1%} of the files, at least Spark's {their_share:.1%}", share >= their_share
