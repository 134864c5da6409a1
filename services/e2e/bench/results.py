"""What was measured, kept in a JSON file that is whole after every measurement."""

import os
import platform
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel

from bench.cost import Cost
from bench.session import CORES

Bars = dict[str, bool]
"""Whether each bar was met, by a sentence that holds the figure and the bar."""


class Status(StrEnum):
    DONE = "done"
    UNCHECKED = "unchecked"
    OVER = "over"
    CANNOT = "cannot"
    ABSENT = "not installed"
    FAILED = "failed"
    UNFINISHED = "unfinished"
    WRONG = "wrong"


class NoResult(Exception):
    def __init__(self, status: Status, reason: str, cost: Cost | None = None) -> None:
        super().__init__(reason)
        self.status, self.cost = status, cost


class Output(BaseModel):
    files: int
    """Deleted by an expiry or a sweep, and written by any other job."""
    size: int
    scan: float | None = None
    skipped: float | None = None
    """The files of a Z-order that a box rules out, on average."""


class Input(BaseModel):
    key: str
    files: int
    size: int
    snapshots: int


class Result(BaseModel):
    """One engine's runs of one workload."""

    version: str
    status: Status
    reason: str = ""
    input: Input
    costs: list[Cost] = []
    outputs: list[Output] = []

    @property
    def timed(self) -> bool:
        return self.status in (Status.DONE, Status.UNCHECKED)

    @property
    def median(self) -> Cost:
        return sorted(self.costs, key=lambda cost: cost.wall)[len(self.costs) // 2]

    @property
    def peak_memory(self) -> int:
        return max(cost.peak_memory for cost in self.costs)

    @property
    def size(self) -> int | None:
        return max((output.size for output in self.outputs), default=None)

    @property
    def scan(self) -> float | None:
        return min((output.scan for output in self.outputs if output.scan), default=None)


class Record(BaseModel):
    """One workload."""

    engines: dict[str, Result] = {}
    bars: Bars = {}


class Results(BaseModel):
    machine: str
    scale: float
    workloads: dict[str, Record] = {}

    @classmethod
    def open(cls, path: Path, scale: float) -> "Results":
        fresh = cls(machine=_machine(), scale=scale)
        if not path.exists():
            return fresh
        kept = cls.model_validate_json(path.read_text())
        if (kept.machine, kept.scale) != (fresh.machine, scale):
            raise ValueError(f"{path} is of scale {kept.scale:g} on {kept.machine}: name another with --results")
        return kept

    def save(self, path: Path) -> None:
        draft = path.with_suffix(".draft")
        draft.write_text(self.model_dump_json(indent=1))
        draft.replace(path)


def _machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return f"{CORES} cores of {model} with {memory / (1 << 30):.0f} GiB"
