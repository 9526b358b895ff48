"""calve check against a store: what it asks for, and what it makes of refusals."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.e2e.support.findings import check, faults_in, only
from tests.e2e.support.mixed_table import MixedTable
from tests.e2e.support.program import Calve
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, run_stub, serve_file

FILES = 400
DENIED = Reply(403, b"<Error><Code>AccessDenied</Code></Error>", {})
ABSENT = Reply(404, b"<Error><Code>NoSuchKey</Code></Error>", {})


@pytest.fixture(scope="module")
def table(tmp_path_factory: pytest.TempPathFactory) -> MixedTable:
    """Data file N is N.parquet. The first is large, and the second has deletes."""
    made = MixedTable(tmp_path_factory.mktemp("table"))
    files = [made.rows(range(20_000), "orc", "big")]
    files += [made.rows([1, 2], city=str(n)) for n in range(1, FILES)]
    made.commit(files)
    made.commit([made.keys([1], city="1"), made.places(files[2], [0], "puffin")])
    return made


@contextmanager
def serving(
    table: MixedTable, refuse: Callable[[int], Reply | None] = lambda _: None
) -> Iterator[tuple[list[str], list[Request]]]:
    """Serves the data folder, but for the file numbers that `refuse` has a reply to."""

    def script(request: Request) -> Reply:
        return refuse(int(Path(request.target).stem)) or serve_file(request, table.folder / "data")

    with run_stub(script) as stub:
        relocation = f"--relocate=file://{table.folder}/data=s3://lake"
        yield [str(table), relocation, f"--set=s3.endpoint={stub.url}"], stub.requests


def test_one_request_a_file_and_only_for_its_tail(calve: Calve, table: MixedTable) -> None:
    with serving(table) as (arguments, requests):
        assert only(check(calve, *arguments), "live_rows")["actual"] == 20_000 + 2 * FILES - 4
    # A request that is slow to be answered may be sent again as a hedge.
    asked = {(one.method, Path(one.target).name, one.headers["range"]) for one in requests}
    assert Counter(name for _, name, _ in asked) == Counter(
        Path(file["file_path"]).name for file in table.files
    )
    assert {method for method, _, _ in asked} == {"GET"}
    assert table.files[0]["file_size_in_bytes"] > 65536
    assert ("GET", "00000.orc", "bytes=-65536") in asked


@pytest.mark.parametrize(
    ("reply", "kind", "lost"),
    [(ABSENT, "missing", range(FILES)), (DENIED, "unreadable", range(10, FILES))],
)
def test_files_that_the_store_will_not_give_are_all_listed(
    calve: Calve, table: MixedTable, reply: Reply, kind: str, lost: range
) -> None:
    with serving(table, lambda number: reply if number in lost else None) as (arguments, _):
        findings = check(calve, *arguments, status=1)
    assert faults_in(findings) == [(kind, table.files[number]["file_path"]) for number in lost]


def test_refused_credentials_are_one_error(calve: Calve, table: MixedTable) -> None:
    with serving(table, lambda _: DENIED) as (arguments, requests):
        done = calve.run(
            "check", *arguments, "--format=jsonl", "--open-ahead=4", "--threads=2", status=1
        )
    assert done.stdout == b""
    [message] = done.stderr.decode().splitlines()
    assert "was not checked" in message
    assert "access denied" in message
    assert len(requests) < FILES


def test_a_store_that_stops_answering_is_one_error(calve: Calve, table: MixedTable) -> None:
    stopped = []

    def refuse(number: int) -> Reply | None:
        if 50 <= number < FILES:
            stopped.append(True)
        return Reply(503, b"", {}) if stopped else None

    with serving(table, refuse) as (arguments, _):
        options = ("--set=s3.retry.num-retries=1", "--open-ahead=4", "--threads=2")
        assert "was not checked" in calve.fails("check", *arguments, *options)


@pytest.mark.parametrize("folder", ["data", "metadata"])
def test_an_unreachable_store_is_one_error(calve: Calve, table: MixedTable, folder: str) -> None:
    report = calve.folder / "report.jsonl"
    relocation = f"--relocate=file://{table.folder}/{folder}=s3://lake"
    message = calve.fails("check", table, relocation, "--output", report)
    assert "was not checked" in message
    assert "check the network" in message
    assert not report.exists()
