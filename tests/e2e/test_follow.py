"""calve changes --follow: its outputs, its end, its requests, and what it outlives."""

import json
import os
import threading
import time
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pytest

from tests.e2e.support import rest
from tests.e2e.support.changes import overwrite
from tests.e2e.support.following import (
    FIELDS,
    append,
    following,
    new_table,
    place,
    replayed,
    roll_back,
    rows_in,
    stop,
    wait_for,
)
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.schemas import field
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, serve_file

WIDER = [*FIELDS, field(3, "note", "string")]


@pytest.fixture
def table(tmp_path: Path) -> PlainTable:
    return new_table(tmp_path / "t")


@pytest.fixture
def checkpoint(calve: Calve) -> Path:
    return calve.folder / "c.json"


@pytest.fixture
def server() -> Iterator[rest.Server]:
    with rest.run_server() as running:
        yield running


def serve_as_catalog(server: rest.Server, table: PlainTable, etags: bool = True) -> tuple[str, ...]:
    def load(request: Request) -> Reply:
        file = table.folder / "metadata/v{}.metadata.json".format(
            (table.folder / "metadata/version-hint.text").read_text()
        )
        headers = {"ETag": f'"{file.name}"'} if etags else {}
        if etags and request.headers.get("if-none-match") == headers["ETag"]:
            return Reply(304)
        body = {"metadata-location": str(file), "metadata": json.loads(file.read_text())}
        return Reply(200, body, headers)

    server.routes = {"/v1/config": rest.config(), rest.TABLE: load}
    return "db.trips", server.option, "--set=rest.client.max-retries=0", "--checkpoint=c.json"


def serve_as_store(server: rest.Server, table: PlainTable) -> tuple[str, ...]:
    def answer(request: Request) -> Reply:
        if "list-type" in request.query:
            keys = (f"t/metadata/{file.name}" for file in table.folder.glob("metadata/0*-a.*"))
            found = (key for key in keys if key.startswith(request.query["prefix"]))
            listing = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in found)
            return Reply(200, f"<ListBucketResult>{listing}</ListBucketResult>".encode())
        try:
            return serve_file(request, table.folder.parent)
        except FileNotFoundError:
            return Reply(404, b"<Error><Code>NoSuchKey</Code></Error>")

    server.routes = {"*": answer}
    endpoint = (f"--set=s3.endpoint={server.url}", "--set=s3.retry.num-retries=0")
    return "s3://lake/t", *endpoint, "--checkpoint=c.json"


def test_a_folder_follows_commits_rollbacks_and_schemas(calve, table, checkpoint) -> None:
    command = (table, "--checkpoint=c.json", "--output=out/", "--by-commit", "--metrics=m.json")
    with following(calve, *command) as follower:
        wait_for(lambda: place(checkpoint) == 1, follower)
        append(table, 3)
        wait_for(lambda: place(checkpoint) == 2, follower)
        roll_back(table, 1)
        table.evolve(WIDER)
        append(table, 4)
        append(table, 5)
        wait_for(lambda: place(checkpoint) == 4, follower)
        other = calve.fails("changes", table, "--checkpoint=d.json", "--output=out/")
        assert "another run holds it" in other
        assert stop(follower) == (b"", "")
    rows = rows_in(calve.folder / "out")
    assert [row["_change_ordinal"] for row in rows] == [0, 0, 1, 2, 3, 4]
    assert replayed(rows) == [1, 2, 4, 5]
    assert ("note" in rows[0], rows[-1]["note"]) == (False, "a")
    metrics = json.loads((calve.folder / "m.json").read_text())
    assert (metrics["rows"], metrics["snapshot_id"]) == (6, 4)
    assert sorted(os.listdir(calve.folder)) == ["c.json", "m.json", "out"]


def test_json_lines_come_at_once_and_outlast_a_new_schema(calve, table) -> None:
    with following(calve, table, "--from=1", "--format=jsonl") as follower:
        append(table, 3)
        assert json.loads(follower.stdout.readline())["id"] == 3
        table.evolve(WIDER)
        append(table, 4)
        assert json.loads(follower.stdout.readline())["note"] == "a"
        assert stop(follower) == (b"", "")


@pytest.mark.parametrize("form", ["csv", "arrow"])
def test_other_streams_stop_at_a_new_schema(calve, table, checkpoint, form) -> None:
    with following(calve, table, "--checkpoint=c.json", f"--format={form}") as follower:
        wait_for(lambda: place(checkpoint) == 1, follower)
        append(table, 3)
        wait_for(lambda: place(checkpoint) == 2, follower)
        table.evolve(WIDER)
        append(table, 4)
        output, errors = follower.communicate(timeout=HANG_SECONDS)
    assert (follower.returncode, place(checkpoint)) == (1, 2)
    assert b"schema has changed" in errors
    if form == "csv":
        assert output.split()[1:] == [b"1,a,insert", b"2,a,insert", b"3,a,insert"]
    else:
        assert pa.ipc.open_stream(output).read_all()["id"].to_pylist() == [1, 2, 3]
    assert calve.text("changes", table, "--checkpoint=c.json").split()[1:] == ["4,a,a,insert"]


def test_sigterm_lets_a_pipe_have_the_rest_of_its_step(calve, table, checkpoint) -> None:
    append(table, *range(3, 200_000))
    with following(calve, table, "--checkpoint=c.json", "--format=csv") as follower:
        start = os.read(follower.stdout.fileno(), 1)
        assert place(checkpoint) is None
        output, _ = stop(follower)
    assert ((start + output).count(b"\n"), place(checkpoint)) == (200_000, 2)


def test_it_ends_at_a_fixed_snapshot_and_an_empty_stream_is_whole(calve, table) -> None:
    append(table, 3)
    assert calve.arrow("changes", table, "--follow", "--to=1")["id"].to_pylist() == [1, 2]
    assert calve.arrow("changes", table, "--follow", "--from=2", "--to=2").num_rows == 0


@pytest.mark.parametrize("held", ["version-hint.text", ".parquet"])
def test_sigterm_does_not_wait_for_the_store(calve, table, checkpoint, server, held) -> None:
    arguments = serve_as_store(server, table)
    answer, is_held, is_over = server.routes["*"], threading.Event(), threading.Event()

    def hold(request: Request) -> Reply:
        if request.path.endswith(held):
            is_held.set()
            is_over.wait(HANG_SECONDS)
        return answer(request)

    with following(calve, *arguments, "--output=out/") as follower:
        wait_for(lambda: place(checkpoint) == 1, follower)
        server.routes["*"] = hold
        append(table, 3)
        wait_for(is_held.is_set, follower)
        stop(follower)
        is_over.set()
    assert place(checkpoint) == 1
    assert len(os.listdir(calve.folder / "out")) == 1


@pytest.mark.parametrize("etags", [True, False])
def test_an_idle_look_at_a_catalog_is_one_small_request(calve, table, checkpoint, server, etags):
    with following(calve, *serve_as_catalog(server, table, etags)) as follower:
        wait_for(lambda: len(server.requests) > 8, follower)
        looks = server.requests[2:]
        append(table, 3)
        wait_for(lambda: place(checkpoint) == 2, follower)
    wanted = ('"v1.metadata.json"', {}) if etags else (None, {"snapshots": "refs"})
    for look in looks:
        assert (look.path, look.headers.get("if-none-match"), look.query) == (rest.TABLE, *wanted)


def test_an_idle_look_at_a_folder_is_one_small_request(calve, table, checkpoint, server) -> None:
    with following(calve, *serve_as_store(server, table), seconds=0.05) as follower:
        wait_for(lambda: place(checkpoint) == 1, follower)
        start, first = time.monotonic(), len(server.requests)
        wait_for(lambda: len(server.requests) > first + 12, follower)
        # A slow request may be sent twice.
        names = [name for name, _ in groupby(Path(r.path).name for r in server.requests[first:])]
        assert set(names) == {"v2.metadata.json", "version-hint.text"}
        # There is time for no more looks than this, however fast the machine.
        assert len(names) <= (time.monotonic() - start) / 0.05 + 3
        # A writer dies before it writes the hint.
        hint = table.folder / "metadata/version-hint.text"
        with server.lock:
            append(table, 3)
            hint.write_text("1")
        wait_for(lambda: place(checkpoint) == 2, follower)


def test_a_catalogs_folder_is_listed_only_near_its_end(calve, table, checkpoint, server) -> None:
    def commit(*numbers: int) -> None:
        with server.lock:
            for number in numbers:
                append(table, number)
                for file in table.folder.glob("metadata/v*"):
                    file.unlink()
                staged = table.folder / "staged"
                staged.write_text(json.dumps(table.metadata))
                staged.rename(table.folder / f"metadata/{number:05}-a.metadata.json")

    commit(107)
    with following(calve, *serve_as_store(server, table), "--format=jsonl") as follower:
        wait_for(lambda: place(checkpoint) == 2, follower)
        first = len(server.requests)
        wait_for(lambda: len(server.requests) > first + 3, follower)
        idle = {one.query.get("prefix") for one in server.requests[first:]}
        commit(*range(108, 123))
        wait_for(lambda: place(checkpoint) == 17, follower)
        output, _ = stop(follower)
    assert idle == {"t/metadata/0010"}
    listed = {one.query["prefix"] for one in server.requests[first:] if "prefix" in one.query}
    assert all(prefix.startswith("t/metadata/001") for prefix in listed)
    assert replayed(map(json.loads, output.splitlines())) == [1, 2, *range(107, 123)]


def test_a_steps_requests_do_not_grow_with_the_history(calve, table, checkpoint, server) -> None:
    def step(number: int) -> list[str]:
        """The requests from a commit to its checkpoint, but for the probes of a look."""
        with server.lock:
            first = len(server.requests)
            append(table, number)
        wait_for(lambda: place(checkpoint) == table.metadata["current-snapshot-id"], follower)
        asked = server.requests[first:]
        assert not [one for one in asked if "list-type" in one.query]
        # A slow request may be sent twice.
        paths = {one.path for one in asked if one.headers.get("range") != "bytes=0-0"}
        return sorted(Path(path).suffix for path in paths)

    with following(calve, *serve_as_store(server, table), "--format=null") as follower:
        wait_for(lambda: place(checkpoint) == 1, follower)
        early = step(3)
        with server.lock:
            for number in range(4, 60):
                append(table, number)
        wait_for(lambda: place(checkpoint) == 58, follower)
        assert step(60) == early
    assert (early.count(".avro"), early.count(".parquet")) == (3, 1)


@pytest.mark.parametrize("status", [503, 403])
@pytest.mark.parametrize("failing", ["catalog", "", ".parquet"])
def test_it_outlives_an_outage(calve, table, checkpoint, server, failing, status) -> None:
    arguments = (serve_as_catalog if failing == "catalog" else serve_as_store)(server, table)
    route = rest.TABLE if failing == "catalog" else "*"
    answer, refused = server.routes[route], []

    def refuse(request: Request) -> Reply:
        if failing == ".parquet" and not request.path.endswith(failing):
            return answer(request)
        refused.append(request)
        return Reply(status)

    with following(calve, *arguments, "--format=jsonl") as follower:
        wait_for(lambda: place(checkpoint) == 1, follower)
        server.routes[route] = refuse
        append(table, 3)
        assert any(b"trying again" in line for line in follower.stderr)
        count = len(refused)
        wait_for(lambda: len(refused) > count, follower)
        server.routes[route] = answer
        wait_for(lambda: place(checkpoint) == 2, follower)
        output, errors = stop(follower)
    assert replayed(map(json.loads, output.splitlines())) == [1, 2, 3]
    assert "can be followed again" in errors


def test_it_outlives_its_tokens(calve, table, checkpoint, server) -> None:
    arguments = serve_as_catalog(server, table)
    load, valid = server.routes[rest.TABLE], ["first"]
    server.routes["/v1/oauth/tokens"] = lambda _: {"access_token": valid[0], "token_type": "bearer"}
    server.routes[rest.TABLE] = lambda request: (
        load(request) if request.headers["authorization"] == f"Bearer {valid[0]}" else Reply(401)
    )
    with following(calve, *arguments, "--set=credential=id:secret") as follower:
        wait_for(lambda: place(checkpoint) == 1, follower)
        valid[0] = "second"
        append(table, 3)
        wait_for(lambda: place(checkpoint) == 2, follower)


def test_a_table_that_is_dropped_or_made_anew_ends_it(calve, table, checkpoint, server) -> None:
    def replace() -> None:
        table.metadata["table-uuid"] = "another"
        overwrite(table, table.data([7], ["a"]))

    def drop() -> None:
        server.routes[rest.TABLE] = rest.error(404, "no such table")

    for end, words in (drop, b"no such table"), (replace, b"another table"):
        with following(calve, *serve_as_catalog(server, table)) as follower:
            first = len(server.requests)
            wait_for(lambda: place(checkpoint) and len(server.requests) > first + 3, follower)  # noqa: B023
            end()
            _, errors = follower.communicate(timeout=HANG_SECONDS)
        assert (follower.returncode, place(checkpoint)) == (1, 1)
        assert words in errors.splitlines()[-1]


@pytest.mark.parametrize("by_name", [True, False])
def test_pyicebergs_commits(calve, catalog, checkpoint, by_name) -> None:
    rows = pa.table({"id": [1, 2]})
    theirs = catalog.create_table("db.t", rows.schema)
    theirs.append(rows)
    name = ("db.t", f"--catalog={catalog.name}", f"--set=uri={catalog.properties['uri']}")
    # By its folder, it may find a file that PyIceberg is still writing, and then tries again.
    arguments = name if by_name else (theirs.location(),)
    with following(calve, *arguments, "--checkpoint=c.json", "--output=out/") as follower:
        for commit in lambda: None, lambda: theirs.delete("id = 1"), lambda: theirs.append(rows):
            commit()
            wait_for(lambda: place(checkpoint) == theirs.current_snapshot().snapshot_id, follower)
    assert replayed(rows_in(calve.folder / "out")) == [1, 2, 2]
