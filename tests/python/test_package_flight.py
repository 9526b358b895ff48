"""calve.open of a table that `calve serve` serves."""

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import calve
from tests.e2e.support.trips import LIVE_IDS, ids_of

ONE_ROW = pa.table({"n": [1]})


def test_a_served_table_gives_what_a_local_one_does(servers, trips_file, trips):
    served = calve.open(servers.start(trips_file).table)
    assert (served.schema, served.snapshot_id) == (trips.schema, trips.snapshot_id)
    assert served.count() == len(LIVE_IDS)
    assert "fare  double" in repr(served)
    assert "<td" in served._repr_html_()
    for choice in [
        {},
        {"filter": pc.field("city") == "Lima", "limit": 120},
        {"snapshot_id": 2},
        {"ref": "main", "filter": calve.col("fare").is_nan()},
        {"since_snapshot_id": 1, "snapshot_id": 3},
    ]:
        ours, theirs = (table.scan(["city", "id"], **choice) for table in (served, trips))
        assert ours.to_arrow().equals(theirs.to_arrow())
        assert ours.select("id").head(3).equals(theirs.select("id").head(3))
        assert (ours.count(), ours.snapshot_id) == (theirs.count(), theirs.snapshot_id)
    scan = served.scan()
    assert scan.to_polars().filter(pl.col("id") > 597).collect()["id"].to_list() == [598, 599]
    assert scan.metrics["rows"] == 2
    assert scan.to_duckdb().filter("id > 597").sum("id").fetchall() == [(1197,)]
    assert ids_of(pa.Table.from_batches(scan.to_batches(threads=2))) == LIVE_IDS


def test_a_served_table_stays_at_its_snapshot_until_refreshed(servers, catalog):
    theirs = catalog.create_table("db.t", ONE_ROW.schema)
    table = calve.open(servers.start(theirs.location()).table)
    for count in 0, 1:
        earlier, by_branch = table.scan(), table.scan(ref="main") if count else table.scan()
        theirs.append(ONE_ROW)
        assert earlier.count() == by_branch.count() == table.count() == count
        assert table.refresh().count() == count + 1
    with theirs.update_schema() as update:
        update.rename_column("n", "m")
    scan = table.scan()
    assert (earlier.to_arrow().column_names, scan.to_arrow().column_names) == (["n"], ["m"])
    theirs.append(pa.table({"m": [2]}))
    with pytest.raises(calve.InvalidError, match="columns have changed"):
        scan.to_arrow()


def test_what_a_server_cannot_give_is_refused_by_name(servers, trips_file):
    server = servers.start(trips_file)
    table = calve.open(server.table)
    for name, call in {
        "inspect": lambda: table.inspect("files"),
        "changes": lambda: table.changes(1),
        "check": table.check,
        "explain": table.scan().explain,
        "tasks": table.scan().tasks,
        "shards": lambda: table.scan().shards(2),
    }.items():
        with pytest.raises(
            calve.UnsupportedError, match=rf"{name}\(\) needs the table's own files"
        ):
            call()
    with pytest.raises(calve.InvalidError, match="nope"):
        table.scan("nope")
    with pytest.raises(calve.CalveError, match="other"):
        calve.open(f"{server.uri}/other")
    for setting in {"catalog": "c"}, {"relocate": {"a": "b"}}, {"s3_region": "r"}:
        with pytest.raises(TypeError, match="is the server's to set"):
            calve.open(server.table, **setting)
    with pytest.raises(calve.InvalidError, match="server_timeout is 0"):
        calve.open(server.table, server_timeout=0)
    server.kill()
    with pytest.raises(calve.StorageError, match=server.uri):
        table.count()


def test_a_token_and_a_certificate(servers, trips_file, certificate, monkeypatch):
    tls = [f"--tls-cert={certificate.public}", f"--tls-key={certificate.private}"]
    uri = servers.start(trips_file, *tls, CALVE_TOKEN="hush").table
    table = calve.open(uri, token="hush", tls_ca=certificate.public)
    assert table.refresh().count() == len(LIVE_IDS)
    assert "hush" not in repr(table) + repr(table.scan())
    for wrong in {"tls_ca": certificate.public}, {"token": "hush"}:
        with pytest.raises(calve.CalveError, match=r"token|certificate"):
            calve.open(uri, **wrong)
    with pytest.raises(calve.InvalidError, match="tls_ca is for"):
        calve.open(uri.replace("+tls", ""), token="hush", tls_ca=certificate.public)
    monkeypatch.setenv("CALVE_TOKEN", "hush")
    assert calve.open(uri, tls_ca=certificate.public).count() == len(LIVE_IDS)


def test_flight_is_loaded_on_demand_and_not_used_after_a_fork(servers, trips_file, python):
    script = """
        import os, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        is_loaded = lambda: "libarrow_flight" in open("/proc/self/maps").read()
        print(calve.open(path).count(), is_loaded())
        table = calve.open(uri)
        print(table.count(), is_loaded())
        if os.fork() == 0:
            try:
                table.count()
            except calve.UnsupportedError as error:
                print("spawn" in str(error))
            os._exit(0)
        os.wait()
        unfinished = table.scan().to_batches(batch_size=1)
        next(unfinished)
    """
    child = python(script, path=str(trips_file), uri=servers.start(trips_file).table)
    assert child.finish() == ["593 False", "593 True", "True"]
