"""A one-shot run with nothing to do."""

from bench.engines.serac import SeracEngine
from bench.printing import show_cost
from bench.results import Bars
from bench.stage import Stage

RUNS = 9
MAX_MILLISECONDS = 300


def measure(stage: Stage, repeats: int) -> Bars:
    """Every step is on. The first run leaves the table with no need of any."""
    serac, copy, bars = SeracEngine(stage.session.serac), stage.restore(), {}
    serac.call(copy, "--allow-delete")
    maintained = copy.load().metadata_location
    for label, state in (("the last run's state", "state"), ("an empty state directory", "state-{}")):
        costs = [serac.call(copy, "--allow-delete", state=state.format(run)) for run in range(RUNS)]
        median = sorted(costs, key=lambda cost: cost.wall)[RUNS // 2]
        show_cost("serac, median", median)
        took = 1000 * median.wall
        bars[f"{took:.0f} ms with {label}, under {MAX_MILLISECONDS}"] = took < MAX_MILLISECONDS
    if copy.load().metadata_location != maintained:
        raise RuntimeError("a run that should have been idle made a commit")
    return bars
