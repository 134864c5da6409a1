"""The provider's errors."""


class SeracError(RuntimeError):
    """A call or a run failed. The text gives the cause and, where one is known, the remedy.

    It is no AirflowException, since a sensor's `soft_fail` would take a refused token for a reason to skip.
    """

    def __init__(self, message: str, status: int | None = None, reason: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        """The HTTP status, if Serac answered with one."""
        self.reason = reason
        """The API's word for the cause, such as TABLE_BUSY, if it gave one."""


class SeracUnavailableError(SeracError):
    """Serac could not be reached, or failed in a way that may pass."""
