"""Compares `serac run` with warm Spark on the same tables."""
