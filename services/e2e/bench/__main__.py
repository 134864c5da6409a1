"""Runs the workloads, prints what each engine took, and fails if Serac misses a bar."""

import argparse
import math
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench.bars import judge
from bench.printing import show_heading, show_result
from bench.race import ENGINES, PATIENCE, Race, Rules
from bench.results import Record, Results
from bench.session import CORES, Session
from bench.stage import Stage
from bench.workloads import GROUPS, WORKLOADS, Workload
from interop.harness.serac import BINARY


def main() -> int:
    options = _options()
    options.cache.mkdir(parents=True, exist_ok=True)
    path = options.results or options.cache / f"results-x{options.scale:g}.json"
    try:
        results = Results.open(path, options.scale)
    except ValueError as error:
        sys.exit(f"bench: {error}")
    rules = Rules(options.engines, options.repeats, options.time_limit, options.check, options.resume)

    passed = True
    # Beside the tables, so that every engine writes and spills to the same disk.
    with (
        tempfile.TemporaryDirectory(prefix="scratch-", dir=options.cache) as scratch,
        Session(options.cache, Path(scratch), options.serac) as session,
    ):
        for name in options.workloads:
            print(f"\n{name}, on {CORES} cores", flush=True)
            with Stage(session, WORKLOADS[name].recipe, options.scale).held() as stage:
                if options.build_only:
                    continue
                record = results.workloads.setdefault(name, Record())
                _measure(WORKLOADS[name], stage, rules, record, lambda: results.save(path))
            for bar, met in record.bars.items():
                print(f"  {'ok' if met else 'MISSED':<7}{bar}", flush=True)
                passed &= met
    return 0 if passed else 1


def _measure(workload: Workload, stage: Stage, rules: Rules, record: Record, save: Callable[[], None]) -> None:
    show_heading()
    if isinstance(race := workload.measure, Race):
        for engine in race.run(stage, rules, record):
            record.bars = judge(race, record.engines)
            save()
            show_result(engine, record.engines[engine])
    elif "serac" in rules.engines and not (rules.resume and record.bars):
        record.bars = race(stage, rules.repeats)
        save()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    add, names = parser.add_argument, [*GROUPS, *WORKLOADS]
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"any of {', '.join(names)}; all by default")
    add("--cache", type=_path, required=True, help="where generated tables are kept")
    add("--scale", type=_positive(float), default=1, help="the size of the races' tables: 1 is at least 1 GB")
    add("--engines", type=_list, default=ENGINES, help=f"any of {','.join(ENGINES)}; all by default")
    add("--without", type=_list, default=[], metavar="ENGINES", help="engines to leave out")
    add("--serac", type=_path, default=BINARY, help="the binary to measure")
    add("--repeats", type=_positive(int), default=3, help="measured runs of Serac")
    patience = f"seconds until a peer is stopped, or {PATIENCE} times Serac's if that is more"
    add("--time-limit", type=_positive(float), default=60, help=patience)
    add("--no-check", dest="check", action="store_false", help="does not read the races' outputs, for profiling")
    add("--results", type=_path, help="the JSON file to add to; by default results-xSCALE.json in the cache")
    add("--resume", action="store_true", help="measures only what that file lacks")
    add("--build-only", action="store_true", help="builds the tables and measures nothing")
    options = parser.parse_intermixed_args()

    for kind, given, known in (
        ("workload", options.workloads, names),
        ("engine", [*options.engines, *options.without], ENGINES),
    ):
        if unknown := set(given) - set(known):
            parser.error(f"no {kind} is named {', '.join(sorted(unknown))}; there are {', '.join(known)}")
    if not options.build_only and not options.serac.is_file():
        parser.error(f"there is no binary at {options.serac}")
    chosen = (name for given in options.workloads or GROUPS for name in GROUPS.get(given, [given]))
    options.workloads = list(dict.fromkeys(chosen))
    options.engines = set(options.engines) - set(options.without)
    return options


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _list(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise ValueError
        return kind(text)

    return positive_number


if __name__ == "__main__":
    sys.exit(main())
