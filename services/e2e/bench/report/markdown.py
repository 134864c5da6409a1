"""The results as Markdown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from bench.jobs import Rewrite, Writing
from bench.printing import MIB
from bench.race import Race
from bench.report.labels import TITLES, figure, races, seconds
from bench.results import Result, Results, Status
from bench.workloads import ALONE, RACES, WORKLOADS

CHART_FILE = "images/performance.svg"
CHART = f"![Wall seconds of each engine on each workload]({CHART_FILE})"
TIMES = "\N{MULTIPLICATION SIGN}"
UNVERSIONED = ("serac", "serac-verified", "spark-cold", "copy")

Races = Mapping[str, Mapping[str, Result]]


def markdown(results: Results) -> str:
    raced = races(results)
    rewrites = {name: engines for name, engines in raced.items() if isinstance(_race(name).job, Rewrite)}
    writers = {name: engines for name, engines in raced.items() if isinstance(_race(name).job, Writing)}
    sections = {
        "Missed bars": _bars(results, WORKLOADS, only_missed=True) or "None.",
        "Wall seconds": _matrix(raced, seconds, timed_only=False),
        "Runs with no result": _reasons(raced),
        "CPU seconds for each GB of input": _matrix(rewrites, lambda r: figure(r.median.cpu / (r.input.size / 1e9))),
        "Peak memory, MiB": _matrix(raced, lambda r: f"{r.peak_memory / MIB:,.0f}"),
        "Output, MB": _matrix(writers, lambda r: figure(r.size / 1e6) if r.size else ""),
        "Seconds to scan the output": _matrix(rewrites, lambda r: figure(r.scan) if r.scan else ""),
        "Serac alone": _bars(results, ALONE),
    }
    parts = [_setting(results, raced), CHART, _summary(raced)]
    return "\n\n".join([*parts, *(f"### {title}\n\n{text}" for title, text in sections.items() if text)])


def _setting(results: Results, raced: Races) -> str:
    versions = {
        f"{name} {result.version}": None
        for engine, name in {**TITLES, "spark": "Spark"}.items()
        for engines in raced.values()
        if engine not in UNVERSIONED and (result := engines.get(engine)) and result.version
    }
    return f"At scale {results.scale:g}, on {results.machine} and local disk. {'; '.join(versions)}."


def _summary(raced: Races) -> str:
    def against(name: str, ours: Result, engine: str) -> list[str]:
        theirs, bar = raced[name].get(engine), _race(name).speedups.get(engine)
        if not (theirs and theirs.timed):
            return ["", f"{bar:g}{TIMES}, not measured" if bar else ""]
        speedup = theirs.median.wall / ours.median.wall
        return [f"**{speedup:.1f}{TIMES}**", f"{bar:g}{TIMES}{'' if speedup >= bar else ', missed'}" if bar else ""]

    def row(name: str, ours: Result) -> list[str]:
        held, rewrite = ours.input, isinstance(_race(name).job, Rewrite)
        size = f"{held.size / 1e9:.2f} GB" if rewrite else f"{held.snapshots:,} snapshots"
        ratios = [cell for engine in ("spark", "duckdb") for cell in against(name, ours, engine)]
        return [f"`{name}`", f"{held.files:,} files, {size}", seconds(ours), *ratios]

    rows = [row(name, ours) for name, engines in raced.items() if (ours := engines.get("serac")) and ours.timed]
    return _table(["Workload", "Input", "Serac, s", "Against warm Spark", "Bar", "Against DuckDB", "Bar"], rows)


def _matrix(raced: Races, cell: Callable[[Result], str], timed_only: bool = True) -> str:
    def text(result: Result | None) -> str:
        return cell(result) if result and (result.timed or not timed_only) else ""

    shown = [engine for engine in TITLES if any(text(engines.get(engine)) for engines in raced.values())]
    rows = [[f"`{name}`", *(text(engines.get(engine)) for engine in shown)] for name, engines in raced.items()]
    return _table(["Workload", *(TITLES[engine] for engine in shown)], rows) if shown else ""


def _reasons(raced: Races) -> str:
    workloads = defaultdict(list)
    for engine, title in TITLES.items():
        for name, engines in raced.items():
            result = engines.get(engine)
            # A file copy has no rows to check.
            if result and result.status not in (Status.DONE, Status.OVER) and not (engine == "copy" and result.timed):
                workloads[title, result.status.value, result.reason].append(f"`{name}`")
    rows = [[title, ", ".join(names), status, reason] for (title, status, reason), names in workloads.items()]
    return _table(["Engine", "Workloads", "Outcome", "Reason"], rows)


def _bars(results: Results, names: Iterable[str], only_missed: bool = False) -> str:
    rows = []
    for name in names:
        bars = results.workloads[name].bars if name in results.workloads else {}
        if only_missed:
            said = [bar for bar, met in bars.items() if not met]
        else:
            said = [bar if met else f"{bar}: **missed**" for bar, met in bars.items()]
        rows += [[f"`{name}`", "<br>".join(said)]] if said else []
    return _table(["Workload", "Result, and its bar"], rows)


def _race(name: str) -> Race:
    race = RACES[name].measure
    assert isinstance(race, Race)
    return race


def _table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(' '.join(cell.replace('|', '&#124;').split()) for cell in cells)} |"

    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)]) if rows else ""
