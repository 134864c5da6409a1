"""What the benchmark prints as it runs."""

from bench.cost import Cost
from bench.results import Result

MIB = 1 << 20


def show_heading() -> None:
    print(f"  {'':<22}{'wall s':>8}{'CPU s':>8}{'peak MiB':>10}{'files':>8}{'their MiB':>11}{'scan s':>8}", flush=True)


def show_cost(label: str, cost: Cost, more: str = "") -> None:
    print(f"  {label:<22}{cost.wall:>8.2f}{cost.cpu:>8.2f}{cost.peak_memory / MIB:>10.0f}{more}", flush=True)


def sizes(files: int, size: int) -> str:
    return f"{files:>8}{size / MIB:>11.1f}"


def show_result(engine: str, result: Result) -> None:
    more = sizes(result.outputs[0].files, result.size) if result.size else ""
    more += f"{result.scan:>8.2f}" if result.scan else ""
    more += "" if result.timed else f"  {result.status}: {result.reason}"
    if result.costs:
        show_cost(engine, Cost(result.median.wall, result.median.cpu, result.peak_memory), more)
    else:
        print(f"  {engine:<22}{more}", flush=True)
