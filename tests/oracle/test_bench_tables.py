"""The benchmarks' Java writer builds on the oracle, and must keep up with it."""

from bench.tables.iceberg import open_table
from bench.tables.production import JavaTable


def test_events_are_in_hourly_partitions(calve, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    recipe = JavaTable("events", 240)
    by_hour = calve.arrow("scan", recipe.local().metadata, "--columns", "_partition.time_hour")
    assert (
        sorted(by_hour.flatten().column(0).value_counts().field("counts").to_pylist()) == [10] * 24
    )
    assert len(open_table(recipe.in_store().metadata).inspect.partitions()) == 24
