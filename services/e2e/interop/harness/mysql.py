"""A throwaway MySQL, and SQL catalogs in it."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

import pymysql
from pyspark.sql import SparkSession

from interop.harness.catalog import Catalog, attach, configure_spark
from interop.harness.process import HOST, free_ports, server
from interop.harness.store import Disk

PASSWORD = "p@ss/w:rd &?"


@dataclass(frozen=True)
class MySQL:
    port: int
    data: Path
    """Holds the certificates that the server made for itself."""

    def execute(self, *statements: str) -> None:
        with pymysql.connect(host=HOST, port=self.port, user="root", autocommit=True) as connection:
            for statement in statements:
                connection.cursor().execute(statement)

    def uri(self, database: str, user: str = "root") -> str:
        login = user if user == "root" else f"{user}:{quote(PASSWORD, safe='')}"
        return f"mysql+pymysql://{login}@{HOST}:{self.port}/{database}"

    def add_user(self, user: str, database: str, require: str = "NONE") -> None:
        """Adds a user with the rights that docs/catalogs.md asks for, and no more."""
        self.execute(
            f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}' REQUIRE {require}",
            f"GRANT SELECT, UPDATE ON {database}.iceberg_tables TO {user}",
            f"GRANT SELECT ON {database}.iceberg_namespace_properties TO {user}",
        )

    def answers(self) -> bool:
        try:
            self.execute()
        except pymysql.OperationalError:
            return False
        return True


@contextmanager
def mysql(home: Path) -> Iterator[MySQL]:
    (port,) = free_ports(1)
    mysqld = [
        *(f"{os.environ['MYSQL_PREFIX']}/bin/mysqld", "--no-defaults", f"--datadir={home}/data"),
        *(["--user=root"] if os.geteuid() == 0 else []),
        *("--skip-log-bin", "--performance-schema=OFF", "--innodb-doublewrite=OFF", "--innodb-flush-method=nosync"),
    ]
    subprocess.run([*mysqld, "--initialize-insecure"], check=True, capture_output=True)
    listen = [f"--bind-address={HOST}", f"--port={port}", "--socket=", "--mysqlx=OFF"]
    started = MySQL(port, home / "data")
    # With autocommit off by default, a client that trusted the default would lose its commits.
    with server([*mysqld, *listen, "--autocommit=OFF"], home, started.answers, signal.SIGKILL):
        yield started


def mysql_catalog(spark: SparkSession, name: str, home: Path, database: MySQL) -> Catalog:
    """A catalog whose schema Java made, and which Serac reaches by Java's properties."""
    database.execute(f"CREATE DATABASE {name}")
    warehouse, jdbc = f"file://{home}/warehouse", {"type": "jdbc", "uri": f"jdbc:mysql://{HOST}:{database.port}/{name}"}
    java_properties = {**jdbc, "jdbc.user": "root", "jdbc.schema-version": "V1", "warehouse": warehouse}
    configure_spark(spark, name, java_properties)
    spark.sql(f"SHOW NAMESPACES IN {name}").collect()
    database.add_user(name, name)
    properties = {"type": "sql", "uri": database.uri(name), "warehouse": warehouse}
    catalog = attach(spark, name, properties, java_properties, Disk())
    return replace(catalog, properties={**java_properties, "jdbc.user": name, "jdbc.password": PASSWORD})
