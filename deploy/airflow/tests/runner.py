"""Runs DAGs, watches what they defer to, and acts on the lake while they wait."""

import asyncio
import runpy
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest
from airflow.models.taskinstance import TaskInstance, clear_task_instances
from airflow.models.xcom import XComModel
from airflow.sdk import DAG
from airflow.sdk.definitions.dag import _run_task
from airflow.sdk.execution_time import task_runner
from airflow.triggers.base import TriggerEvent
from airflow.utils.session import create_session
from sqlalchemy import select

from interop.harness.serac import HANG_SECONDS
from serac_airflow._triggers import Poll

HERE = Path(__file__).parent


@dataclass
class Outcome:
    dag: DAG
    run: Any

    def states(self) -> dict[str, str]:
        return {
            ti.task_id + (f"[{ti.map_index}]" if ti.map_index >= 0 else ""): str(ti.state)
            for ti in self.run.get_task_instances()
        }

    def xcom(self, task_id: str, key: str = "return_value", map_index: int = -1) -> Any:
        """As Airflow's database has it."""
        place = {"dag_id": self.run.dag_id, "run_id": self.run.run_id, "task_id": task_id, "map_index": map_index}
        with create_session() as session:
            return session.scalars(select(XComModel.value).filter_by(key=key, **place)).one()

    def clear_and_run(self, task_id: str) -> None:
        with create_session() as session:
            ti = self.run.get_task_instance(task_id, session=session)
            # Left to itself, this would also give the DAG run a new start.
            clear_task_instances([ti], session, dag_run_state=False)
            ti.try_number += 1
        _run_task(ti=self.run.get_task_instance(task_id), task=self.dag.task_dict[task_id], run_triggerer=True)


class Airflow:
    def __init__(self, monkeypatch: pytest.MonkeyPatch, threads: Executor) -> None:
        self.deferrals: list[tuple[str, dict[str, Any]]] = []
        """Each trigger that Airflow rebuilt from its serialized form and ran."""
        self.errors: list[str] = []
        """What each try that failed raised."""
        self._actions: list[Callable[[Poll], object]] = []
        self._started: list[Future[object]] = []
        run_trigger, run_task = Poll.run, task_runner.run

        async def watch_trigger(trigger: Poll) -> AsyncIterator[TriggerEvent]:
            self.deferrals.append(trigger.serialize())
            if self._actions:
                self._started.append(threads.submit(self._actions.pop(0), trigger))
            yield await asyncio.wait_for(anext(run_trigger(trigger)), HANG_SECONDS)

        def watch_task(*arguments: Any, **named: Any) -> Any:
            state, message, error = run_task(*arguments, **named)
            if error:
                self.errors.append(str(error))
            return state, message, error

        monkeypatch.setattr(Poll, "run", watch_trigger)
        monkeypatch.setattr(task_runner, "run", watch_task)

    def while_deferred(self, *actions: Callable[[Poll], object]) -> None:
        """Each of the next triggers runs beside one of the actions."""
        self._actions += actions

    def take_away(self, trigger: Poll, state: str | None) -> None:
        """Does as a triggerer that has lost a trigger, whose task is in the state."""
        with create_session() as session:
            # A task whose trigger runs in line is queued meanwhile.
            waiting = select(TaskInstance).filter_by(state="queued").order_by(TaskInstance.id.desc())
            ti = session.scalars(waiting).first()
            ti.state = state
        trigger.task_instance = SimpleNamespace(**ti.key._asdict())
        asyncio.run(trigger.on_kill())

    def example(self, name: str, **params: object) -> Outcome:
        return self._test(runpy.run_path(str(HERE.parent / "examples" / f"{name}.py"))["dag"], params)

    def task(self, operator: type, **arguments: Any) -> Outcome:
        """Runs one operator, as the only task of a DAG."""
        dag = runpy.run_path(str(HERE / "dags" / "one_task.py"))["one_task"](operator, **arguments)
        return self._test(dag, {})

    def _test(self, dag: DAG, params: dict[str, object]) -> Outcome:
        outcome = Outcome(dag, dag.test(run_conf=params))
        for action in self._started:
            action.result()
        assert not self._actions, "the task did not defer"
        return outcome
