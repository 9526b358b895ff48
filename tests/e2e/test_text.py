"""Whatever bytes a table's names and values hold, they stay text."""

import csv
import io
import json
import math
import re
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.schema import make_compatible_name

from tests.e2e.support.plain_table import PlainTable, path_of
from tests.e2e.support.schemas import field, list_of, map_of, stored, struct
from tests.e2e.support.terminal import Terminal

# C0 controls, DEL, C1 controls, a line separator, and direction overrides and isolates.
ODD = "<\x1b[2J\x07\x08\r\x7f\x85\x9b\u2028\u202e\u2066\nforged>"
TEXT_FORMATS = ["table", "csv", "jsonl"]
WIDE = 4000


@pytest.fixture
def odd(tmp_path):
    """Has `ODD` in its folder, names, values, partition, properties, refs and summary."""
    nested = struct(field(3, ODD, list_of(4, map_of(5, "string", "string"))))
    fields = [field(1, ODD, "string") | {"doc": ODD}, field(2, "nested", nested)]
    table = PlainTable(tmp_path / ODD, fields, partition_by=[ODD])
    table.metadata["properties"][ODD] = ODD
    partition = {make_compatible_name(ODD): ODD}
    path = table.commit([table.data([ODD], [{ODD: [{ODD: ODD}]}], partition=partition)])
    table.metadata["refs"][ODD] = {"snapshot-id": 1, "type": "tag"}
    table.metadata["snapshots"][0]["summary"] |= {"operation": ODD, ODD: ODD}
    path.write_text(json.dumps(table.metadata))
    return table


def quoted(text, mark='"'):
    return mark + text.replace(mark, mark * 2) + mark


def shown(calve, *arguments, status=0):
    """What reaches a terminal, which must show the odd text and let none of it act."""
    terminal = Terminal(calve, *arguments, columns=WIDE)
    terminal.finish(status)
    text = terminal.received.decode().replace("\r\n", "\n")
    # Only the progress bar goes back to the start of a line.
    text = re.sub(r"\r(planning: |\[[= ]{20}\])[ -~]*|\r +\r", "", text)
    assert text.replace("\n", "").isprintable(), ascii(text)
    assert r"\u202e" in text
    assert "\nforged" not in text
    return text


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_rows_on_a_terminal(calve, odd, name):
    calve.run("plan", odd, "--output=tasks")
    for command in (
        ["scan", odd, f"--columns={quoted(ODD)},nested,_file,_partition"],
        ["run", "tasks"],
        ["sql", "FROM t", f"--table=t={odd}"],
        ["sql", "DESCRIBE t", f"--table=t={odd}"],
    ):
        shown(calve, *command, f"--format={name}")


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_changes_and_findings_on_a_terminal(calve, odd, name):
    partition = {make_compatible_name(ODD): ODD}
    added = odd.data([ODD], [None], partition=partition)
    odd.commit([added])
    shown(calve, "changes", odd, "--from=1", f"--format={name}")
    path_of(added).unlink()
    shown(calve, "check", odd, f"--format={name}", status=1)


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_metadata_tables_on_a_terminal(calve, odd, name):
    for what in ("schema", "snapshots", "refs", "manifests", "files", "partitions", "properties"):
        shown(calve, "inspect", odd, what, f"--format={name}")


def test_plans_on_a_terminal(calve, odd):
    selection = (f"--columns={quoted(ODD)}", f"--filter={quoted(ODD)} <= {quoted(ODD, "'")}")
    shown(calve, "explain", odd, *selection, "--analyze")
    assert json.loads(shown(calve, "plan", odd, *selection)) == json.loads(
        calve.text("plan", odd, *selection)
    )


def test_errors_and_notices_on_a_terminal(calve, odd):
    (odd.folder / "metadata/version-hint.text").unlink()
    shown(calve, "count", odd)
    next(odd.folder.glob("data/*")).unlink()
    for command in (
        ["scan", odd],
        ["scan", odd, "--columns", ODD[:-1]],
        ["scan", odd, "--filter", f"{quoted(ODD)} = = 1"],
        ["scan", odd, "--ref", ODD * 2],
        ["sql", "SELECT missing FROM t", f"--table=t={odd}"],
        ["run", ODD],
    ):
        shown(calve, *command, status=1)
    shown(calve, ODD, status=2)


SYNTAX = [
    "x'); DROP TABLE iceberg_tables; --",
    'x" OR 1=1 OR "',
    "x' OR '1'='1",
    "id = 1 OR TRUE",
    "a.b",
    "`%_\\",
    "/* ?1 $1 {0}",
    "null",
    ODD,
]


@pytest.mark.parametrize("name", SYNTAX)
def test_a_columns_name_is_neither_sql_nor_filter_text(calve, tmp_path, name):
    inner = struct(field(3, name, "string"), field(4, "b", "string"))
    table = PlainTable(tmp_path, [field(1, name, "string"), field(2, "a", inner)])
    values = [name, "other", None]
    table.commit([table.data(values, [{name: value, "b": "decoy"} for value in values])])
    for column in (quoted(name), f"a.{quoted(name)}"):
        condition = f"{column} = {quoted(name, "'")}"
        selection = (f"--columns={quoted(name)}", f"--filter={condition}")
        query = f"SELECT {quoted(name)} FROM t WHERE {condition}"
        for rows in (
            calve.scan(table, *selection),
            calve.arrow("run", stdin=calve.run("plan", table, *selection).stdout),
            calve.arrow("sql", query, f"--table=t={table}", "--metrics=metrics.json"),
        ):
            assert rows.to_pylist() == [{name: name}]
        pushed = json.loads((calve.folder / "metrics.json").read_text())
        assert pushed["rows_removed_by_filter"] == 2


def test_a_tables_name_is_not_sql(calve, catalog, tmp_path):
    names = [name for name in SYNTAX if "." not in name]
    for number, name in enumerate(names):
        catalog.create_namespace((name,))
        rows = pa.table({"n": [number]})
        catalog.create_table((name, name), rows.schema, f"{tmp_path}/{number}").append(rows)
    uri = f"--set=uri={catalog.properties['uri']}"
    for number, name in enumerate(names):
        full = f"{quoted(name)}.{quoted(name)}"
        wanted = f"n\n{number}\n"
        assert calve.text("scan", full, uri) == wanted
        assert calve.text("sql", f"FROM {full}", uri) == wanted
        assert calve.text("sql", f"FROM calve_scan({quoted(full, "'")})", uri) == wanted
        assert calve.text("tables", quoted(name), uri).count("\n") == 1
        assert "has no table" in calve.fails("scan", f"db.{quoted(name)}", uri)
        if "=" not in name:
            given = f"--table={name}={full}"
            assert calve.text("sql", f"FROM {quoted(name)}", given, uri) == wanted
    assert len(shown(calve, "tables", uri).splitlines()) == len(names)


def test_csv_is_exact_and_guards_headers_too(calve, tmp_path):
    name = '=cmd|"a,b"'
    table = PlainTable(tmp_path, [field(1, name, "string"), field(2, "n", "long")])
    table.commit([table.data([ODD, "@a", "", None], [-1] * 4)])
    tasks = calve.run("plan", table).stdout
    for command in (["scan", table], ["run"], ["sql", f"FROM '{table}'"]):
        for guard, options in (("", []), ("'", ["--guard-formulas"])):
            text = calve.text(*command, *options, stdin=tasks)
            header, *rows = csv.reader(io.StringIO(text, newline=""), strict=True)
            assert header == [guard + name, "n"]
            assert rows[:2] == [[ODD, "-1"], [guard + "@a", "-1"]]
            assert text.endswith('\n"",-1\n,-1\n')
    assert "'=cmd" in calve.text("inspect", table, "schema", "--guard-formulas")


def test_json_is_unambiguous_at_any_depth(calve, tmp_path):
    inner = struct(
        field(2, "long", list_of(5, "long")),
        field(3, "real", list_of(6, "double")),
        field(4, "exact", map_of(7, "decimal(38, 10)", "double")),
    )
    exact = "-1234567890123456789012345678.0123456780"
    longs = [2**63 - 1, -(2**63), 2**53 + 1]
    reals = [math.nan, math.inf, -math.inf, None]
    table = PlainTable(tmp_path, [field(1, "s", inner)])
    row = {"long": longs, "real": reals, "exact": [(Decimal(exact), math.nan)]}
    table.commit([table.data([row])])
    wanted = {
        "long": longs,
        "real": ["NaN", "Infinity", "-Infinity", None],
        "exact": [{"key": exact, "value": "NaN"}],
    }
    for command in (["scan", table], ["sql", f"FROM '{table}'"]):
        text = calve.text(*command, "--format=jsonl")
        assert json.loads(text, parse_constant=pytest.fail) == {"s": wanted}


def test_a_value_that_is_not_utf8_leaves_json_valid_and_csv_exact(calve, tmp_path):
    table = PlainTable(tmp_path, [field(1, "s", "string")])
    texts = pa.array([b"a\x9b\xc3"]).view(pa.string())
    rows = pa.table([texts], pa.schema([stored(1, "s", pa.string())]))
    table.commit([table.parquet(rows, write_statistics=False)])
    assert json.loads(calve.text("scan", table, "--format=jsonl")) == {"s": "a\ufffd\ufffd"}
    assert calve.run("scan", table).stdout == b"s\na\x9b\xc3\n"
    for name in ("table", "csv"):
        lines = Terminal(calve, "scan", table, "--no-progress", f"--format={name}").finish()
        assert r"a\x9b\xc3" in lines
    assert r"a\x9b\xc3" in calve.text("scan", table, "--format=table").splitlines()
    binary = pa.ipc.open_stream(calve.run("scan", table, "--format=arrow").stdout).read_all()
    assert binary["s"].chunk(0).view(pa.binary()).to_pylist() == [b"a\x9b\xc3"]


@pytest.mark.parametrize("options", [[], ["--shards=1", "--output=shards"]])
def test_a_plan_that_json_cannot_hold_is_refused(calve, tmp_path, options):
    table = PlainTable(tmp_path, [field(1, "s", "string")], partition_by=["s"])
    table.avro_codec = "null"
    file = table.data(["a"], partition={"s": "MARK"})
    table.commit([file])
    for path in tmp_path.glob("metadata/*.avro"):
        path.write_bytes(path.read_bytes().replace(b"MARK", b"MA\xffK"))
    assert "not UTF-8" in calve.fails("plan", table, *options)
    assert not list(calve.folder.glob("shards/*"))
    listed = json.loads(calve.text("inspect", table, "files", "--format=jsonl"))
    assert path_of(listed) == path_of(file)
    assert listed["partition"] == {"s": "MA\ufffdK"}
