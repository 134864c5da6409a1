"""Turns a file of results into the tables and the chart of docs/performance.md."""
