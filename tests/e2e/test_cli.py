"""The command line: options, messages, exit statuses, signals and the progress bar."""

import json
import os
import re
import resource
import shlex
import signal
import subprocess
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from tests.e2e.support.avro_files import local
from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.stub import run_stub, serve_file
from tests.e2e.support.terminal import Terminal
from tools.tables.catalog import new_catalog
from tools.tables.crafted import CraftedTable

COMMANDS = ["scan", "count", "inspect", "check", "explain"]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Two commits of one file each: x from -2 to 0, tagged `first`, then x from 1 to 2."""
    rows = pa.table({"x": [-2, -1, 0, 1, 2], "a,b": list("vwxyz")})
    with new_catalog(tmp_path_factory.mktemp("warehouse")) as catalog:
        made = catalog.create_table("db.t", rows.schema)
        made.append(rows.slice(0, 3))
        made.manage_snapshots().create_tag(made.current_snapshot().snapshot_id, "first").commit()
        made.refresh().append(rows.slice(3))
        yield made


@pytest.fixture
def path(table) -> str:
    return table.metadata_location


@dataclass
class HeldStore:
    """An S3 bucket of a table's data files that answers nothing until it is released."""

    arguments: list[str] = field(default_factory=list)
    asked: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)


@pytest.fixture
def held(table) -> Iterator[HeldStore]:
    store = HeldStore()

    def answer(request):
        store.asked.set()
        store.released.wait()
        return serve_file(request, local(table.location()))

    with run_stub(answer) as stub:
        store.arguments = [
            table.metadata_location,
            f"--relocate={table.location()}/data=s3://lake/data",
            f"--set=s3.endpoint={stub.url}",
            f"--set=s3.request-timeout={2 * HANG_SECONDS}",
        ]
        yield store
        store.released.set()


def xs(calve: Calve, *arguments: object) -> list[int]:
    return sorted(calve.scan(*arguments)["x"].to_pylist())


def test_version_and_help(calve):
    assert re.fullmatch(r"calve \d+\.\d+\.\d+\n", calve.text("--version"))
    overview = calve.text("--help")
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        text = calve.text(command, "--help")
        assert text == calve.text("help", command) == calve.text(command, "-h")
        assert f"Usage: calve {command} TABLE" in text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "a command is required"),
        ("scna t", "did you mean scan?"),
        ("--limit 1 scan t", "the command comes first"),
        ("scan", "TABLE is required"),
        ("scan t u", "unexpected argument 'u'"),
        ("scan t --colums x", "did you mean --columns?"),
        ("count t --format csv", "count has no option --format"),
        ("scan t --limit", "--limit"),
        ("scan t --limit -1", "--limit: -1 is not between 0 and"),
        ("scan t --limit 1.5", "not a whole number"),
        ("scan t --threads 0", "--threads"),
        ("scan t --batch-size 0", "--batch-size"),
        ("scan t --open-ahead many", "neither auto nor"),
        ("scan t --memory-limit 1XB", "not a size"),
        ("scan t --planning soon", "lazy, eager"),
        ("scan t --ordered=no", "ordered"),
        ("scan t --format xml", "table, csv, jsonl"),
        ("scan t --format arrow --compression gzip", "choose from none, zstd, lz4"),
        ("scan t --output rows.parquet.gz", "compressed inside"),
        ("scan t --output s3://bucket/rows.csv", "local path"),
        ("scan t --output same --metrics same", "same file"),
        ("scan t --output same --metrics ./same", "same file"),
        ("scan t --filter x=1 --filter x=2", "more than once"),
        ("scan t --filter= --ordered", "--filter: the value is empty"),
        ("scan t --columns a,", "empty name"),
        ("scan t --snapshot 1 --ref main", "only one of"),
        ("scan t --skip-overwrites", "needs --since-snapshot"),
        ("scan t --relocate old", "--relocate"),
        ("inspect t everything", "snapshots"),
    ],
)
def test_misuse_exits_with_2_before_any_work(calve, words, message):
    assert message in calve.fails(*words.split(), status=2)
    assert list(calve.folder.iterdir()) == []


@pytest.mark.parametrize("word", ["--set=hunter2", "--sett=token=hunter2"])
def test_misuse_does_not_repeat_a_secret(calve, word):
    assert "hunter2" not in calve.fails("scan", "t", word, status=2)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["scan", "--filter", "x >"], "x >"),
        (["scan", "--filter", "nope = 1"], "nope"),
        (["count", "--columns", "nope"], "nope"),
        (["explain", "--snapshot", "-404"], "-404"),
        (["inspect", "files", "--ref", "nope"], "nope"),
    ],
)
def test_what_the_table_refuses_exits_with_1(calve, path, words, message):
    done = calve.run(words[0], path, *words[1:], status=1)
    assert message in done.stderr.decode()
    assert done.stdout == b""


def test_an_error_cannot_act_on_the_terminal(calve):
    message = calve.fails("scan", "no\x1b[2J\rsuch\x9b")
    assert r"no\x1b[2J\rsuch\u009b" in message
    assert message.replace("\n", "").isprintable()


def test_selection_options_reach_the_scan(calve, table, path):
    first, second = table.snapshots()
    assert xs(calve, path, "--filter=-1<x") == xs(calve, path, "--filter", "-1<x") == [0, 1, 2]
    assert xs(calve, path, "--snapshot", first.snapshot_id) == [-2, -1, 0]
    assert xs(calve, path, "--ref", "first") == [-2, -1, 0]
    assert xs(calve, path, "--as-of", second.timestamp_ms - 1) == [-2, -1, 0]
    assert xs(calve, path, "--since-snapshot", first.snapshot_id, "--skip-overwrites") == [1, 2]
    assert calve.scan(path, "--columns", '"a,b", x').column_names == ["a,b", "x"]
    assert calve.scan("--limit", 4, path).num_rows == 4
    assert calve.text("scan", "--limit", 0, "--", path) == 'x,"a,b"\n'


def test_a_snapshot_id_may_be_negative(calve, tmp_path):
    crafted = CraftedTable(tmp_path, Schema(NestedField(1, "x", LongType())))
    metadata = crafted.commit([crafted.write_data(pa.table({"x": [7]}))])
    metadata.write_text(re.sub(r'(snapshot-id": ?)1\b', r"\g<1>-5", metadata.read_text()))
    assert xs(calve, metadata, "--snapshot", -5) == xs(calve, metadata, "--snapshot=-5") == [7]


def test_execution_options_reach_the_scan(calve, path):
    options = "--threads 1 --open-ahead 0 --memory-limit 64MiB --planning eager --ordered"
    rows = calve.scan(path, *options.split(), "--batch-size", 2)
    assert sorted(len(batch) for batch in rows.to_batches()) == [1, 2, 2]
    assert calve.scan_with_metrics(path, "--filter", "x > 0")[1]["files"] == 1
    assert calve.scan_with_metrics(path, "--filter", "x > 0", "--no-prune")[1]["files"] == 2


def test_count_prints_one_integer_and_writes_metrics(calve, table, path):
    assert calve.text("count", path, "--metrics", "m.json") == "5\n"
    metrics = json.loads((calve.folder / "m.json").read_text())
    assert (metrics["rows"], metrics["snapshot_id"]) == (5, table.current_snapshot().snapshot_id)
    assert calve.count(path, "--filter", "x != 0", "--columns", "x") == 4
    assert calve.count(path, "--limit", 2) == 2


def test_inspect_and_explain(calve, table, path):
    assert calve.text("inspect", path) == calve.text("inspect", path, "schema")
    snapshots = calve.arrow("inspect", path, "snapshots")["snapshot_id"].to_pylist()
    assert snapshots == [snapshot.snapshot_id for snapshot in table.snapshots()]
    assert calve.arrow("inspect", path, "files", "--ref", "first").num_rows == 1
    for flags, rows in (([], 0), (["--analyze"], 2)):
        text = calve.text("explain", path, "--filter", "x > 0", "--metrics", "m.json", *flags)
        assert str(snapshots[-1]) in text
        metrics = json.loads((calve.folder / "m.json").read_text())
        assert (metrics["files_planned"], metrics["rows"]) == (1, rows)


def test_a_notice_is_one_line_on_stderr(calve, table):
    done = calve.run("count", table.location())
    assert done.stdout == b"5\n"
    assert re.fullmatch(r"calve: .*metadata\.json.*\n", done.stderr.decode())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_a_waiting_scan_and_keeps_the_older_file(calve, held, number):
    (calve.folder / "rows.csv").write_text("older")
    with calve.start(
        *("scan", *held.arguments, "--output", "rows.csv", "--metrics", "m.json"),
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as run:
        assert held.asked.wait(HANG_SECONDS)
        run.send_signal(number)
        assert run.communicate(timeout=HANG_SECONDS) == (b"", b"")
    assert run.returncode == -number
    assert {file.name: file.read_text() for file in calve.folder.iterdir()} == {"rows.csv": "older"}


def test_an_ignored_signal_stays_ignored(calve, held):
    with calve.start(
        "scan", *held.arguments, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    ) as run:
        assert held.asked.wait(HANG_SECONDS)
        run.send_signal(signal.SIGHUP)
        held.released.set()
        assert run.communicate(timeout=HANG_SECONDS)[0].count(b"\n") == 6
    assert run.returncode == 0


def test_a_closed_pipe_ends_a_waiting_scan_quietly(calve, held):
    with calve.start("scan", *held.arguments, "--metrics", "m.json") as run:
        assert held.asked.wait(HANG_SECONDS)
        run.stdout.close()
        assert run.wait(HANG_SECONDS) == -signal.SIGPIPE
        assert run.stderr.read() == b""
    assert list(calve.folder.iterdir()) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_a_pipe_that_was_never_read_ends_a_command_quietly(calve, path, command):
    reader, writer = os.pipe()
    os.close(reader)
    with calve.start(command, path, stdout=writer) as run:
        os.close(writer)
        assert run.communicate(timeout=HANG_SECONDS)[1] == b""
    assert run.returncode == -signal.SIGPIPE


def test_a_closed_stdout_is_an_error(calve, path):
    with calve.start("count", path, preexec_fn=lambda: os.close(1)) as run:
        assert b"standard output" in run.communicate(timeout=HANG_SECONDS)[1]
    assert run.returncode == 1


@pytest.mark.parametrize(
    "command",
    [
        *(f"{name} TABLE" for name in ("scan", "count", "inspect", "check", "explain", "plan")),
        "check TABLE --format=table",
        "changes TABLE --from=first",
        "sql 'FROM t' --table=t=TABLE",
        "sql 'EXPLAIN SELECT 1'",
        "serve --listen=127.0.0.1:0 --table=t=TABLE",
        "--help",
    ],
)
def test_every_command_reports_output_that_it_cannot_write(calve, path, command):
    words = shlex.split(command)
    with (
        Path("/dev/full").open("wb") as full,
        calve.start(*(word.replace("TABLE", path) for word in words), stdout=full) as run,
    ):
        message = run.communicate(timeout=HANG_SECONDS)[1]
    assert b"cannot write to standard output: No space left" in message
    assert run.returncode == 1


def test_the_limit_on_open_files_is_raised(calve, held):
    limit = resource.RLIMIT_NOFILE
    with calve.start(
        "scan", *held.arguments, preexec_fn=lambda: resource.setrlimit(limit, (64, 512))
    ) as run:
        assert held.asked.wait(HANG_SECONDS)
        raised = resource.prlimit(run.pid, limit)
        run.terminate()
    assert raised == (512, 512)


def test_the_progress_bar_gives_way_to_the_rows(calve, held):
    terminal = Terminal(calve, "scan", *held.arguments, "--columns=x", "--filter=x = 2")
    terminal.wait_for("0%  0 of 1 files, 0 rows")
    held.released.set()
    assert terminal.finish() == ["x", "─", "2", "(1 row)"]


def test_the_progress_bar_shows_only_where_wanted_and_is_erased(calve, held):
    """The last run to start shows its bar, so the others have had the time to show theirs."""
    piped = calve.start("scan", *held.arguments)
    assert held.asked.wait(HANG_SECONDS)
    held.asked.clear()
    silent = Terminal(calve, "count", *held.arguments, "--filter=x = -1", "--no-progress")
    assert held.asked.wait(HANG_SECONDS)
    narrow = Terminal(calve, "scan", *held.arguments, columns=30, stdout=subprocess.DEVNULL)
    narrow.wait_for("0%")
    narrow.process.terminate()
    assert narrow.finish(-signal.SIGTERM) == []
    assert max(map(len, narrow.received.split(b"\r"))) < 30

    held.released.set()
    assert piped.communicate(timeout=HANG_SECONDS)[1] == b""
    silent.finish()
    assert silent.received == b"1\r\n"
