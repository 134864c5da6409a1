"""The contenders: how each is asked for a job."""
