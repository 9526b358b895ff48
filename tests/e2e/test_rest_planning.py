"""Scans that a scripted REST catalog plans."""

import json
import uuid
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from tests.e2e.support.changes import changes
from tests.e2e.support.findings import check, faults_in, only
from tests.e2e.support.program import Calve
from tests.e2e.support.rest import TABLE, Server, config, error, in_turn, loaded, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips

Json = dict[str, Any]
PLAN, POLL, TASKS = f"{TABLE}/plan", f"{TABLE}/plan/p%2F1", f"{TABLE}/tasks"
SUBMITTED = {"status": "submitted", "plan-id": "p/1"}
COMPLETED = {"status": "completed", "plan-id": "p/1"}


@pytest.fixture
def trips(tmp_path: Path) -> Path:
    return write_trips(tmp_path)


@pytest.fixture
def files(calve: Calve, trips: Path) -> list[Json]:
    """The table's six tasks, in the order of their ids. Its manifests are then removed."""
    tasks = [json.loads(line) for line in calve.text("plan", trips).splitlines()]
    for manifest in trips.glob("metadata/*.avro"):
        manifest.unlink()
    return sorted(tasks, key=lambda task: task["data-file"]["first-row-id"])


@pytest.fixture
def rest(trips: Path) -> Iterator[Server]:
    endpoints = ["POST /plan", "GET /plan/{plan-id}", "DELETE /plan/{plan-id}", "POST /tasks"]
    with run_server() as server:
        server.routes = {
            "/v1/config": config(*endpoints, **{"idempotency-key-lifetime": "PT30M"}),
            TABLE: loaded(trips, config={"scan-planning-mode": "server", "token": "table-token"}),
        }
        yield server


def page(tasks: list[Json], *tokens: str, **members: object) -> Json:
    """Each page numbers its delete files from zero. `members` go into each task."""
    deletes: list[Json] = []
    listed = []
    for task in tasks:
        references = list(range(len(deletes), len(deletes) + len(task["delete-files"])))
        deletes += task["delete-files"]
        listed.append(
            {"data-file": task["data-file"], "delete-file-references": references, **members}
        )
    return {"file-scan-tasks": listed, "delete-files": deletes, "plan-tasks": tokens}


def cut(task: Json, *starts: int) -> list[Json]:
    """The task in ranges that begin at `starts`."""
    file = task["data-file"]
    return [
        task | {"data-file": file | {"start": start, "length": end - start}}
        for start, end in pairwise([*starts, file["file-size-in-bytes"]])
    ]


def serve_pages(rest: Server, pages: dict[str, object]) -> None:
    rest.routes[TASKS] = lambda request: pages[json.loads(request.body)["plan-task"]]


def cancellations(rest: Server) -> list[str]:
    return [request.path for request in rest.requests if request.method == "DELETE"]


@pytest.mark.parametrize("planning", ["lazy", "eager"])
def test_submit_poll_and_a_tree_of_pages(
    calve: Calve, rest: Server, files: list[Json], planning: str
) -> None:
    rest.routes[PLAN] = in_turn(error(503), SUBMITTED)
    done = {"status": "completed", **page(files[:1], "a", "b")}
    rest.routes[POLL] = in_turn({"status": "submitted"}, done)
    serve_pages(
        rest,
        {
            "a": page([], "a1", "a2"),
            "a1": page(files[1:3]),
            "a2": page(files[3:4]),
            "b": page(files[4:]),
        },
    )
    rows, metrics = calve.scan_with_metrics(
        "db.trips", rest.option, "--ordered", "--planning", planning
    )
    assert rows["id"].to_pylist() == LIVE_IDS
    assert metrics["files_planned"] == 6
    assert cancellations(rest) == []
    first, again = rest.seen(PLAN)
    assert json.loads(first.body)["snapshot-id"] == 4
    assert first.headers["authorization"] == "Bearer table-token"
    assert first.headers["idempotency-key"] == again.headers["idempotency-key"]
    assert uuid.UUID(first.headers["idempotency-key"]).version == 7


@pytest.mark.parametrize("start", [0, 4])
def test_changes_compare_two_plans(
    calve: Calve, rest: Server, files: list[Json], start: int
) -> None:
    """The first plan lacks a file and has no deletes; the second cuts a file in two."""
    size = files[3]["data-file"]["file-size-in-bytes"]
    halves = cut(files[3], start, size // 2)
    files = [part for task in files for part in cut(task, start)]
    plans = {
        2: [task | {"delete-files": []} for task in files[:4]],
        4: files[:3] + halves + files[4:5],
    }
    rest.routes[PLAN] = lambda request: (
        COMPLETED | page(plans[json.loads(request.body)["snapshot-id"]])
    )
    assert changes(calve, "db.trips", rest.option, "--from=2", "--columns=id") == sorted(
        [(n, "delete") for n in range(400) if n not in LIVE_IDS]
        + [(n, "insert") for n in range(400, 500) if n in LIVE_IDS],
        key=repr,
    )


@pytest.mark.parametrize(
    ("residual", "least"),
    [(None, 120), (True, 120), ({"type": "gt", "term": "id", "value": 199}, 200)],
)
def test_the_scans_own_filter_always_applies(
    calve: Calve, rest: Server, files: list[Json], residual: object, least: int
) -> None:
    rest.routes[TABLE]["metadata"]["snapshots"][-1]["summary"]["total-equality-deletes"] = "0"
    rest.routes[PLAN] = COMPLETED | page(files, **{"residual-filter": residual})
    rows = calve.scan("db.trips", rest.option, "--filter=id >= 120 and _pos >= 0", "--limit=999")
    assert ids_of(rows) == [i for i in LIVE_IDS if i >= least]
    sent = json.loads(rest.seen(PLAN)[0].body)
    assert sent["filter"] == {"type": "gt-eq", "term": "id", "value": 120}
    assert "min-rows-requested" not in sent


def test_no_filter_is_sent_beside_equality_deletes(
    calve: Calve, rest: Server, files: list[Json]
) -> None:
    rest.routes[PLAN] = COMPLETED | page(files)
    rows, metrics = calve.scan_with_metrics("db.trips", rest.option, "--filter=city = 'Lima'")
    assert ids_of(rows) == [i for i in LIVE_IDS if i // 100 % 2]
    assert metrics["files_planned"] == 3
    assert "filter" not in json.loads(rest.seen(PLAN)[0].body)


def test_a_range_is_never_widened(calve: Calve, rest: Server, files: list[Json]) -> None:
    offsets = files[3]["data-file"]["split-offsets"]
    rest.routes[PLAN] = COMPLETED | page(
        files[3:4], start=offsets[2], length=offsets[4] - offsets[2]
    )
    assert ids_of(calve.scan("db.trips", rest.option)) == list(range(320, 340))
    assert calve.count("db.trips", rest.option) == 20
    tasks = calve.run("plan", "db.trips", rest.option, "--split-size=1").stdout
    assert ids_of(calve.arrow("run", stdin=tasks)) == list(range(320, 340))


def test_bounds_are_not_trusted(calve: Calve, rest: Server, files: list[Json]) -> None:
    bounds = {"keys": [1, 2], "values": [5000, "ABBA"]}
    files[3]["data-file"] |= {"lower-bounds": bounds, "upper-bounds": bounds}
    rest.routes[PLAN] = COMPLETED | page(files[3:4])
    assert calve.count("db.trips", rest.option, "--filter=id < 310") == 10


def test_lazy_shards_hold_files(calve: Calve, rest: Server, files: list[Json]) -> None:
    rest.routes[PLAN] = COMPLETED | page(files)
    calve.run("plan", "db.trips", rest.option, "--shards=2", "--planning=lazy", "--output=out")
    assert ids_of(calve.arrow("run", *calve.folder.glob("out/*"))) == LIVE_IDS


def test_an_expired_table_token(calve: Calve, rest: Server, files: list[Json]) -> None:
    rest.routes[PLAN] = in_turn(error(401), COMPLETED | page(files))
    assert calve.count("db.trips", rest.option, "--set=token=own") == len(LIVE_IDS)
    assert rest.seen(PLAN)[1].headers["authorization"] == "Bearer own"


def test_an_unfinished_plan_is_cancelled(calve: Calve, rest: Server, files: list[Json]) -> None:
    rest.routes[PLAN] = COMPLETED | page(files[3:4], "0")
    rest.routes[TASKS] = lambda _: page(files[3:4], str(uuid.uuid4()))
    rest.routes[POLL] = Reply(204, b"")
    assert calve.scan("db.trips", rest.option, "--limit=5").num_rows == 5
    assert cancellations(rest) == [POLL]


def test_a_plan_that_never_ends(calve: Calve, rest: Server) -> None:
    rest.routes |= {PLAN: SUBMITTED, POLL: SUBMITTED}
    timeout = "rest-scan-planning.poll-timeout-ms"
    assert timeout in calve.fails("count", "db.trips", rest.option, f"--set={timeout}=0")
    assert cancellations(rest) == [POLL]


def test_bad_plans_fail(calve: Calve, rest: Server, files: list[Json]) -> None:
    vector = [file for file in files[0]["delete-files"] if file["file-format"] == "puffin"]
    serve_pages(rest, {"again": page([], "again"), "gone": error(404, "no such plan task")})
    rest.routes[POLL] = {"status": "cancelled"}
    for reply, words in [
        (error(406, "not here"), "HTTP 406"),
        ({"status": "failed", "error": {"message": "too big"}}, "failed: too big"),
        (SUBMITTED, "cancelled"),
        ({"status": "submitted"}, "plan-id"),
        (COMPLETED | page(files[:1]) | {"delete-files": []}, "no delete file 0"),
        (COMPLETED | {"delete-files": vector}, "no tasks"),
        (COMPLETED | page([files[3] | {"delete-files": vector}]), "deletion vector is for"),
        (COMPLETED | page(files, start=4), "length"),
        (COMPLETED | page(files, "again"), "comes twice"),
        (COMPLETED | page(files, "gone"), "no such plan task"),
    ]:
        rest.routes[PLAN] = reply
        assert words in calve.fails("count", "db.trips", rest.option)
    assert "appended" in calve.fails(
        "count", "db.trips", rest.option, "--since-snapshot=1", "--snapshot=3"
    )


def test_advertising_alone_switches_nothing_on(calve: Calve, rest: Server) -> None:
    rest.routes[TABLE]["config"] = {}
    assert calve.count("db.trips", rest.option) == len(LIVE_IDS)
    rest.routes[TABLE]["config"] = {"scan-planning-mode": "client"}
    assert calve.count("db.trips", rest.option, "--set=scan-planning-mode=server") == len(LIVE_IDS)
    assert rest.seen(PLAN) == []


def test_sql_asks_for_one_plan_and_no_manifest(calve: Calve, rest: Server, trips: Path) -> None:
    tasks = [json.loads(line) for line in calve.text("plan", trips).splitlines()]
    rest.routes[PLAN] = COMPLETED | page(tasks)
    assert ids_of(calve.arrow("sql", "FROM db.trips WHERE id >= 0", rest.option)) == LIVE_IDS
    assert len(rest.seen(PLAN)) == 1


def test_check_takes_its_files_from_the_plan(calve: Calve, rest: Server, files: list[Json]) -> None:
    rest.routes[PLAN] = COMPLETED | page(files[:3], "a")
    serve_pages(rest, {"a": page(files[3:])})
    findings = check(calve, "db.trips", rest.option)
    assert only(findings, "live_rows")["actual"] == len(LIVE_IDS)
    assert "3 delete files of snapshot 4, but no manifest" in findings[-1]["message"]
    lost = [files[5]["data-file"]["file-path"], files[4]["delete-files"][0]["file-path"]]
    for uri in lost:
        Path(uri.removeprefix("file://")).unlink()
    findings = check(calve, "db.trips", rest.option, status=1)
    assert sorted(faults_in(findings)) == [("missing", uri) for uri in lost]


@pytest.mark.parametrize("starts", [[4], [4, 100, 200], [0, 100]])
@pytest.mark.parametrize("step", [1, -1])
def test_check_takes_a_file_once_however_it_is_cut(
    calve: Calve, rest: Server, files: list[Json], starts: list[int], step: int
) -> None:
    parts = [part for task in files for part in cut(task, *starts)]
    rest.routes[PLAN] = COMPLETED | page(parts[::step])
    findings = check(calve, "db.trips", rest.option)
    assert findings[-1]["files"] == len(files)
    assert only(findings, "live_rows")["actual"] == len(LIVE_IDS)
    lost = files[0]["data-file"]["file-path"]
    Path(lost.removeprefix("file://")).unlink()
    assert faults_in(check(calve, "db.trips", rest.option, status=1)) == [("missing", lost)]


@pytest.mark.parametrize(
    ("first", "again"), [([0], [0]), ([4], [4]), ([4, 100], [4, 100]), ([0], [4]), ([4], [0])]
)
def test_check_finds_a_file_that_the_plan_repeats(
    calve: Calve, rest: Server, files: list[Json], first: list[int], again: list[int]
) -> None:
    rest.routes[PLAN] = COMPLETED | page(cut(files[0], *first) + files[1:] + cut(files[0], *again))
    findings = check(calve, "db.trips", rest.option, status=1)
    assert faults_in(findings) == [("listed_twice", files[0]["data-file"]["file-path"])]
