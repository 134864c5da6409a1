"""Serac learns a layout from Spark's event log, and can try a layout first, or declare it to Spark's writers."""

import json
import re

from interop.harness.checks import maintain, same_in_spark
from interop.harness.layouts import CUSTOMERS, ORDERS, follow_advice, of_a_customer, orders, queries, share_of_files
from interop.harness.order import by_file, is_in_order
from interop.harness.spark import event_log

DECLARE = "--set=layout.declare=true"


def of_a_week(draw):
    start = f"date'2020-01-01' + {draw.randrange(1990)}"
    return f"shipped >= {start} AND shipped < {start} + 7"


def of_some_customers_in_a_quarter(draw):
    first, start = draw.randrange(CUSTOMERS - 500), f"date'2020-01-01' + {draw.randrange(1900)}"
    return f"customer BETWEEN {first} AND {first + 500} AND shipped BETWEEN {start} AND {start} + 90"


def test_sparks_event_log_leads_to_a_curve_that_skips_nine_files_in_ten(disk, spark, tmp_path):
    table = orders(disk, rows=300_000, target_size=40 << 10)
    shapes = [of_a_customer, of_a_week, of_some_customers_in_a_quarter]
    logged = queries(table, shapes, each=20, seed=1)
    with event_log(spark, tmp_path / "events"):
        for query in logged:
            table.sql(query)

    report = table.serac("telemetry", "import", str(tmp_path / "events"))

    assert (report["format"], int(report["understood"])) == ("spark", len(logged)), report
    assert [(each["table"], int(each["scans"])) for each in report["tables"]] == [(str(table), len(logged))]

    order = follow_advice(table, table.query, queries(table, shapes, each=6, seed=2))

    assert re.fullmatch(r"(zorder|hilbert)\((customer, shipped|shipped, customer)\)", order)


def test_a_trial_leaves_no_trace_and_a_declared_layout_makes_spark_sort(rest, tmp_path):
    table = orders(rest, rows=20_000, target_size=48 << 10, partition="region")
    (tmp_path / "log.sql").write_text(";\n".join(queries(table, [of_a_customer], each=100, seed=1)))
    table.serac("telemetry", "import", str(tmp_path / "log.sql"))
    refs, snapshots, files = table.refs(), table.snapshots(), table.files()

    def try_out(order):
        done = table.serac.attempt("layout", "apply", str(table), f"--sort-order={order}", "--trial", DECLARE)
        assert (table.refs(), table.snapshots(), table.files()) == (refs, snapshots, files), done.stderr
        return json.loads(done.stdout)["run"]["trial"]

    useless = try_out("cents")

    assert not useless["passed"]
    assert table.java().sortOrder().isUnsorted()
    assert table.serac("layout", "show", str(table))["sortOrder"] == "none"

    useful = try_out("customer")

    assert useful["passed"]
    assert share_of_files(useful["before"]) > 0.9
    assert share_of_files(useful["after"]) < 0.2

    with same_in_spark(table, "customer < 100"):
        maintain(table)

    assert all(is_in_order(table, "customer", f"region = {region}") for region in range(2))
    assert {file.sort_order_id for file in table.files()} == {table.java().sortOrder().orderId()} == {1}

    table.insert(", ".join(ORDERS.values()), range(20_000, 21_000))

    assert all(customers == sorted(customers) for customers in by_file(table, "customer", "id >= 20000"))
