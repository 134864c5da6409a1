"""What Airflow learns from the package's entry point. It is read while Airflow starts, so it imports none of it."""

from typing import Any


def provider_info() -> dict[str, Any]:
    return {
        "package-name": "serac-airflow",
        "name": "Serac",
        "description": "Maintains Apache Iceberg tables with Serac.",
        "connection-types": [
            {
                "connection-type": "serac",
                "hook-class-name": "serac_airflow.hooks.SeracHook",
                "hook-name": "Serac",
                "ui-field-behaviour": {
                    "hidden-fields": ["login", "schema"],
                    "relabeling": {"host": "URL", "password": "Token"},
                    "placeholders": {
                        "host": "https://serac.example.com:8470",
                        "extra": '{"tls_ca": "/etc/serac/ca.crt"}',
                    },
                },
            }
        ],
        "notifications": ["serac_airflow.notifications.SeracCommitNotifier"],
    }
