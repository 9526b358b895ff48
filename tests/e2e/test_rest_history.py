"""`snapshot-loading-mode=refs`: a catalog's older snapshots are loaded when a read needs them."""

import copy
from concurrent.futures import ThreadPoolExecutor

import pytest

import calve as package
from tests.e2e.support.rest import TABLE, config, error, run_server
from tests.e2e.support.trips import SCHEMA, ids_of, rows
from tools.tables.crafted import FIRST_COMMIT_MS, CraftedTable

REFS, ALL = {"snapshots": "refs"}, {"snapshots": "all"}
TOTALS = "total-data-files", "total-records"


def append(table):
    number = len(table.metadata["snapshots"]) + 1
    table.commit([table.write_data(rows(range(number, number + 1), "Oslo"))])
    table.metadata["snapshots"][-1]["summary"] |= dict.fromkeys(TOTALS, str(number))


@pytest.fixture
def table(tmp_path):
    """Snapshot N adds the id N."""
    made = CraftedTable(tmp_path / "t", SCHEMA)
    for _ in range(4):
        append(made)
    made.metadata["refs"]["two"] = {"snapshot-id": 2, "type": "tag"}
    return made


@pytest.fixture
def rest(table):
    def load(request):
        metadata = copy.deepcopy(table.metadata)
        if request.query == REFS:
            named = {ref["snapshot-id"] for ref in metadata["refs"].values()}
            metadata["snapshots"] = [s for s in metadata["snapshots"] if s["snapshot-id"] in named]
            del metadata["snapshot-log"][:-1]
        return {"metadata": metadata}

    with run_server() as server:
        said = config(defaults={"snapshot-loading-mode": "refs"})
        server.routes = {"/v1/config": said, TABLE: load}
        yield server


def loads(rest):
    return [request.query for request in rest.seen(TABLE)]


@pytest.mark.parametrize(
    ("options", "ids", "asked"),
    [
        ([], [1, 2, 3, 4], [REFS]),
        (["--ref=two"], [1, 2], [REFS]),
        (["--snapshot=2"], [1, 2], [REFS]),
        (["--snapshot=3"], [1, 2, 3], [REFS, ALL]),
        ([f"--as-of={FIRST_COMMIT_MS}"], [1], [REFS, ALL]),
        (["--since-snapshot=1"], [2, 3, 4], [REFS, ALL]),
        (["--since-snapshot=two"], [3, 4], [REFS, ALL]),
        (["--snapshot=3", "--set=snapshot-loading-mode=ALL"], [1, 2, 3], [{}]),
    ],
)
def test_a_scan_loads_what_it_needs(calve, rest, options, ids, asked):
    assert ids_of(calve.scan("db.trips", rest.option, *options)) == ids
    assert loads(rest) == asked


def test_whatever_else_reads_history_sees_all_of_it(calve, rest):
    on = "db.trips", rest.option
    assert ids_of(calve.arrow("changes", *on, "--from=1")) == [2, 3, 4]
    assert ids_of(calve.arrow("changes", *on, "--from=1", "--checkpoint=c.json")) == [2, 3, 4]
    for name in "snapshots", "history":
        assert calve.arrow("inspect", *on, name)["snapshot_id"].to_pylist() == [1, 2, 3, 4]
    assert "all or refs" in calve.fails("scan", *on, "--set=snapshot-loading-mode=some")


def test_a_cut_manifest_list_does_not_pass_for_its_parents_miscount(calve, rest, table):
    del table.manifests[0]
    append(table)
    assert "truncated" in calve.fails("scan", "db.trips", rest.option)
    assert loads(rest) == [REFS, ALL]


def open_table(rest):
    return package.open("db.trips", properties={"uri": rest.url})


def test_history_is_loaded_once_and_without_later_commits(rest, table):
    opened = open_table(rest)
    append(table)
    del table.metadata["snapshots"][1]
    with ThreadPoolExecutor(4) as pool:
        read = pool.map(lambda n: ids_of(opened.scan(snapshot_id=n).to_arrow()), [1, 2, 3, 3])
    assert list(read) == [[1], [1, 2], [1, 2, 3], [1, 2, 3]]
    assert ids_of(opened.scan(as_of="2999-01-01").to_arrow()) == [1, 2, 3, 4]
    assert ids_of(opened.scan(since_snapshot_id=1).to_arrow()) == [2, 3, 4]
    with pytest.raises(package.CalveError, match="no snapshot 5"):
        opened.scan(snapshot_id=5)
    assert loads(rest) == [REFS, ALL]


def test_a_failure_to_load_history_is_told_and_not_kept(rest, table):
    opened, load = open_table(rest), rest.routes[TABLE]
    other = {"metadata": table.metadata | {"table-uuid": "0" * 8 + "-0000" * 3 + "-" + "0" * 12}}
    for answer, kind, words in (
        (error(403), PermissionError, "older snapshots"),
        (other, ValueError, "another table"),
    ):
        rest.routes[TABLE] = answer
        with pytest.raises(kind, match=words):
            opened.scan(snapshot_id=1)
    rest.routes[TABLE] = load
    assert ids_of(opened.scan(snapshot_id=1).to_arrow()) == [1]
