"""Serac finds the tables that other engines made, from the configuration that their users already have."""

import pytest

from interop.harness.serac import Serac


def fragmented(namespace, name="t", files=30):
    table = namespace.create("id bigint", name=name)
    table.insert("id", range(300), files=files)
    return table


def test_nested_namespaces_are_listed_and_maintained(anywhere):
    inner = anywhere.child("sales").child("eu")
    degraded = [fragmented(anywhere), fragmented(inner)]
    # More tables than the REST catalog puts on a page.
    tidy = [fragmented(inner, "tidy", files=1), *(inner.create("id bigint", name=f"empty{i}") for i in range(3))]
    untouched = [table.metadata_location() for table in tidy]

    listed = anywhere.serac.tables(str(anywhere))

    assert set(listed) == {str(table) for table in degraded + tidy}
    for table in degraded:
        health = listed[str(table)]["health"]
        assert health["status"] != "HEALTH_STATUS_HEALTHY"
        assert (health["signals"]["dataFiles"], health["signals"]["rows"]) == ("30", "300")
    assert {listed[str(table)]["health"]["status"] for table in tidy} == {"HEALTH_STATUS_HEALTHY"}

    anywhere.serac("run", str(anywhere))

    for table in degraded:
        assert len(table.files()) == 1
        assert table.values("id") == list(range(300))
    assert [table.metadata_location() for table in tidy] == untouched
    assert {table["health"]["status"] for table in anywhere.serac.tables(str(anywhere)).values()} == {
        "HEALTH_STATUS_HEALTHY"
    }


def test_a_plan_commits_nothing(disk):
    table = fragmented(disk, files=6)
    before = table.metadata_location()

    plan = table.plan(only="compact")["steps"][0]["plan"]

    assert [(action["inputFiles"], action["outputFiles"]) for action in plan["actions"]] == [("6", "1")]
    assert table.metadata_location() == before


@pytest.mark.parametrize("source", ["file", "environment"])
def test_pyiceberg_configuration_works_unchanged(anywhere, tmp_path, source):
    table = fragmented(anywhere, files=6)
    name = anywhere.catalog.name
    properties = {key: value for key, value in anywhere.catalog.properties.items() if key != "type"}
    environment = {"HOME": str(tmp_path)}
    if source == "file":
        section = "".join(f"    {key}: {value}\n" for key, value in properties.items())
        io = "    py-io-impl: pyiceberg.io.pyarrow.PyArrowFileIO\n"
        (tmp_path / ".pyiceberg.yaml").write_text(
            f"default-catalog: {name}\nmax-workers: 4\ncatalog:\n  {name}:\n{section}{io}"
        )
    else:
        for key, value in properties.items():
            environment[f"PYICEBERG_CATALOG__{name}__{key.replace('.', '__').replace('-', '_')}".upper()] = value

    Serac(None, tmp_path / "state", environment)("run", str(table))

    assert len(table.files()) == 1
    assert table.values("id") == list(range(300))
