"""The callback that tells Serac of a write."""

from collections.abc import Sequence

from airflow.providers.common.compat.sdk import BaseNotifier, Context

from serac_airflow._api import table_path
from serac_airflow._arguments import listed
from serac_airflow.exceptions import SeracError, SeracUnavailableError
from serac_airflow.hooks import SeracHook

__all__ = ["SeracCommitNotifier"]

# A notice only brings the next scan forward, so it is not worth holding a worker for.
_PATIENCE = 5


class SeracCommitNotifier(BaseNotifier):
    """Tells Serac that tables were just written, so that it scans them at once. Use it as `on_success_callback`.

    :param table: A table, as catalog.namespace.table, or a list of them.
    """

    template_fields: Sequence[str] = ("table", "serac_conn_id")

    def __init__(self, table: str | Sequence[str], *, serac_conn_id: str = SeracHook.default_conn_name) -> None:
        super().__init__()
        self.table = table
        self.serac_conn_id = serac_conn_id

    def notify(self, context: Context) -> None:
        hook, refusals = SeracHook(self.serac_conn_id), []
        for table in listed(self.table):
            try:
                hook.call("POST", table_path(table, ":notify"), patience=_PATIENCE)
            except SeracUnavailableError:
                raise
            except SeracError as error:
                refusals.append(str(error))
        if refusals:
            raise SeracError("\n".join(refusals))
