"""Airflow's provider for Serac. docs/airflow.md in Serac's repository is its manual."""
