"""What a person at a prompt or in a notebook uses."""

import json
import os
import pty
import select
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import LongType, NestedField

import calve
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.trips import LIVE_IDS

ONE_ROW = pa.table({"n": [1]})


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_table_shows_its_layout_and_size(catalog):
    rows = pa.table({"n": range(1200), "at": [{"city": "Oslo"}] * 1200})
    theirs = catalog.create_table("db.t", rows.schema)
    assert "size:            empty" in repr(calve.open(theirs))
    with theirs.update_spec() as update:
        update.add_field("n", BucketTransform(2))
    with theirs.update_sort_order() as update:
        update.desc("n", IdentityTransform())
    theirs.append(rows)
    table, snapshot = calve.open(theirs), theirs.current_snapshot()
    size = f"1,200 rows, 2 data files, {int(snapshot.summary['total-files-size']) / 1000:.1f} kB"
    committed = table.inspect("summary", "value", "key = 'committed_at'")[0][0]
    facts = ["bucket[2](n)", "n desc nulls last", f"{snapshot.snapshot_id}, append, {committed}"]
    assert repr(table).splitlines() == [
        f"calve.Table {theirs.metadata_location}",
        "  format version:  2",
        f"  partitioned by:  {facts[0]}",
        f"  sorted by:       {facts[1]}",
        f"  snapshot:        {facts[2]}",
        f"  size:            {size}",
        "  columns:",
        "    n        long",
        "    at       struct",
        "    at.city  string",
    ]
    assert {*facts, size, "at.city", "string"} <= set(Page(table._repr_html_()).texts)


def test_showing_a_table_asks_nothing_of_the_store(gate):
    table = calve.open(gate.location, **gate.options)
    gate.targets.clear()
    assert "long not null" in repr(table)
    assert "long not null" in table._repr_html_()
    assert gate.targets == []


def test_a_tables_text_stays_text(catalog):
    name, comment = "<script>x</script>&amp;", '"><img src=x>\x1b[2J\nline'
    theirs = catalog.create_table("db.<i>", Schema(NestedField(1, name, LongType(), doc=comment)))
    with theirs.update_spec() as update:
        update.add_identity(name)
    table = calve.open(theirs)
    page = Page(table._repr_html_())
    assert page.tags.isdisjoint({"script", "img", "i"})
    assert {name, r'"><img src=x>\x1b[2J\nline'} <= set(page.texts)
    assert all(line.isprintable() for line in repr(table).split("\n"))
    assert len(repr(table).splitlines()) == 8


def test_a_wide_table_shows_its_first_columns(catalog):
    theirs = catalog.create_table("db.t", pa.schema({f"c{n}": pa.int64() for n in range(130)}))
    assert repr(calve.open(theirs)).split()[-5:] == ["c99", "long", "and", "30", "more"]


def test_a_table_reads_as_its_scan(trips):
    assert trips.count() == len(LIVE_IDS) == trips.to_polars().select(pl.len()).collect().item()
    whole = trips.to_arrow()["id"].to_pylist()
    assert sorted(whole) == LIVE_IDS
    assert trips.to_pandas()["id"].tolist() == whole
    assert trips.head()["id"].to_pylist() == whole[:5]
    assert trips.head(0).schema == trips.schema
    with pytest.raises(calve.InvalidError, match="negative"):
        trips.head(-1)


def test_head_gives_the_first_rows_and_reads_no_more(trips):
    scan = trips.scan(["city", "id"], "id > 20")
    for source in scan, trips.scan("id", limit=7), trips.scan([]), scan.shards(1)[0]:
        for n in 3, 130:
            assert source.head(n, batch_size=50).equals(source.to_arrow().slice(0, n))
    scan.head(3)
    assert scan.metrics["rows"] == 3


@pytest.mark.filterwarnings("ignore:.*has no version hint")
@pytest.mark.parametrize("way", ["name", "catalog", "folder", "pyiceberg"])
def test_refresh_moves_a_table_on_and_leaves_its_scans(catalog, monkeypatch, way):
    theirs = catalog.create_table("db.t", ONE_ROW.schema)
    theirs.append(ONE_ROW)
    monkeypatch.chdir(Path(theirs.location().removeprefix("file://")).parent)
    settings = {"uri": catalog.properties["uri"]}
    table = {
        "name": lambda: calve.open("db.t", catalog=catalog.name, **settings),
        "catalog": lambda: calve.Catalog(catalog.name, **settings).open("db.t"),
        "folder": lambda: calve.open("t"),
        "pyiceberg": lambda: calve.open(catalog.load_table("db.t")),
    }[way]()
    monkeypatch.chdir("/")
    scan = table.scan()
    for count in 2, 3:
        theirs.append(ONE_ROW)
        assert table.count() == count - 1
        assert table.refresh() is table
        assert (table.count(), table.snapshot_id) == (count, theirs.metadata.current_snapshot_id)
        assert theirs.metadata_location.endswith(table.metadata_location)
    assert scan.table.count() == scan.count() == scan.filter("n = 1").to_arrow().num_rows == 1
    assert scan.table.refresh().count() == 3
    assert scan.to_polars().collect().height == 1


def test_a_metadata_file_cannot_be_refreshed(trips):
    with pytest.raises(calve.InvalidError, match="by its name or its folder"):
        trips.refresh()


@pytest.mark.parametrize(
    "second",
    ["id < 103 or id = 3", calve.col("id") < 103, pc.field("id") < 103, pl.col("id") < 103],
)
def test_filters_add_up(trips, second):
    scan = trips.scan("id", "city = 'Lima' or id = 1 -- a comment")
    narrowed = scan.filter(second)
    assert sorted(narrowed.to_arrow()["id"].to_pylist()) == [1, 100, 101, 102]
    assert narrowed.filter(pl.col("city") == "Oslo").count() == 1
    assert scan.count() == 299


def test_a_filter_is_checked_and_never_passes_a_limit(trips):
    with pytest.raises(calve.InvalidError, match="cannot follow a limit"):
        trips.scan(limit=5).filter("id > 3")
    with pytest.raises(calve.InvalidError, match="nope"):
        trips.scan().filter("nope > 3")
    with pytest.raises(calve.InvalidError, match="filter"):
        trips.scan(filter="id = 1").filter("id = 2) or (true")


def test_select_only_narrows(trips, every_type):
    scan = trips.scan(filter="id < 3", snapshot_id=1).select("fare", "id")
    assert scan.schema.names == ["fare", "id"]
    assert scan.select(["ID"]).to_arrow().to_pydict() == {"id": [0, 1, 2]}
    with pytest.raises(calve.InvalidError, match="city is not among the scan's columns: fare, id"):
        scan.select("city")
    cut = every_type.scan(["deep.may.s", "n", "deep.must"])
    for asked, meant in [("deep", ["deep.may.s", "deep.must"]), ("deep.must.v", ["deep.must.v"])]:
        assert cut.select(asked).schema == every_type.scan(meant).schema


def test_an_explanation_shows_as_it_prints(trips, trips_file, program):
    explanation = trips.scan(filter="id > 450").explain()
    assert f"{explanation!r}\n" == explanation == str(explanation)
    theirs = json.loads(program.text("explain", trips_file, "--filter=id > 450", "--format=json"))
    assert json.loads(explanation.to_json())["conditions"] == theirs["conditions"] != []


def test_a_metadata_table_is_cut_as_a_scan_is(trips):
    for filter in "content = 0", pc.field("content") == 0, pl.col("content") == 0:
        counts = trips.inspect("all_files", "record_count", filter, limit=2)
        assert counts.to_pydict() == {"record_count": [100, 100]}


def test_a_deep_check_finds_a_damaged_page(catalog):
    rows = pa.table({"n": range(5000)})
    theirs = catalog.create_table("db.t", rows.schema)
    theirs.append(rows)
    (task,) = calve.open(theirs).scan().tasks()
    with open(task.uri.removeprefix("file://"), "r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 200)
    assert calve.open(theirs).check()
    assert not calve.open(theirs).check(deep=True)


WATCHED = """
import fcntl, sys, termios
import calve

if sys.stderr.isatty():
    fcntl.ioctl(2, termios.TIOCSCTTY, 0)
scan = calve.open({gate.location!r}, **{gate.options!r}).scan()
print({read})
"""


def drawn_by(program, gate, read, *, terminal=True, expected=True, **variables):
    """All that a read writes to stderr. Its store is silent until a bar is drawn, or is overdue."""
    gate.hold = "/data/"
    ours, theirs = pty.openpty() if terminal else os.pipe()
    variables["PYTHONPATH"] = str(Path(calve.__file__).parents[1])
    with subprocess.Popen(
        [sys.executable, "-c", WATCHED.format(gate=gate, read=read)],
        env={**program.environment, **variables},
        stdout=subprocess.PIPE,
        stderr=theirs,
        start_new_session=True,
    ) as child:
        gate.wait_until_holding()
        select.select([ours], [], [], HANG_SECONDS if expected else 1.5)
        gate.opened.set()
        assert int(child.stdout.read()) == len(LIVE_IDS)
    drawn = b""
    while select.select([ours], [], [], 0.1)[0]:
        drawn += os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)
    return drawn.decode()


@pytest.mark.parametrize(
    ("read", "terminal"),
    [
        ("len(scan.to_arrow())", True),
        ("len(scan.head(1000))", True),
        ("len(scan.to_polars().collect())", True),
        ("scan.count(progress=True)", False),
    ],
)
def test_a_long_read_has_a_bar_that_goes_away(program, gate, read, terminal):
    _, *lines, blank, after = drawn_by(program, gate, read, terminal=terminal).split("\r")
    assert "% of 6 files" in lines[0]
    assert (blank, after) == (" " * len(lines[-1]), "")


@pytest.mark.parametrize(
    ("read", "how"),
    [
        ("scan.count()", {"terminal": False}),
        ("scan.count()", {"CALVE_PROGRESS": "0"}),
        ("scan.count(progress=False)", {}),
    ],
)
def test_there_is_no_bar_unless_it_is_wanted(program, gate, read, how):
    assert drawn_by(program, gate, read, expected=False, **how) == ""
