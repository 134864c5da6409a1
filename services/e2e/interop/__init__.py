"""Tests of Serac against other Iceberg implementations."""
