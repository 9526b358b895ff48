"""MinIO behind a signer that botocore drives, with no keys in calve."""

import json
import random
import signal
import threading
from collections import Counter
from functools import partial

import pyarrow as pa
import pytest

from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.rest import TABLE, config, error, in_turn, run_server
from tests.e2e.support.servers import Reply
from tests.e2e.support.signing import FILES, IDS, sign, table_in, without_keys
from tests.e2e.support.stub import relay_to, run_stub
from tests.e2e.support.trips import ids_of

SIGN = f"{TABLE}/sign"
COMMON = "/v1/aws/s3/sign"
ON = {"s3.remote-signing-enabled": "true"}
# A manifest list and a manifest too.
OBJECTS = FILES + 2
DELEGATION = "x-iceberg-access-delegation"


@pytest.fixture(scope="module")
def table(minio, tmp_path_factory):
    return table_in(minio, tmp_path_factory.mktemp("catalog"))


@pytest.fixture
def calve(calve):
    return without_keys(calve)


@pytest.fixture
def rest(minio, table):
    with run_server() as server:
        server.routes = {
            "/v1/config": config(defaults={"s3.endpoint": minio.endpoint}),
            TABLE: table | {"remote-signing-config": {}},
            SIGN: partial(sign, minio),
        }
        yield server


def scan(calve, rest, *options):
    return ids_of(calve.scan("db.trips", rest.option, *options))


def test_what_the_signer_is_sent(calve, rest, minio):
    given = {"properties": {"plan": 'a "b"'}, "headers": {"X-Tenant": ["a", "b"]}}
    rest.routes[TABLE]["remote-signing-config"] = given
    assert scan(calve, rest, "--set=token=mine", "--set=header.X-Own=1") == IDS
    assert len(rest.seen(SIGN)) == OBJECTS
    for request in rest.seen(SIGN):
        sent = [request.headers[name] for name in ("authorization", "x-own", "x-tenant")]
        assert sent == ["Bearer mine", "1", "a,b"]
        body = json.loads(request.body)
        assert body.pop("uri").startswith(minio.endpoint)
        usual = {"region": "us-east-1", "method": "GET", "headers": {}}
        assert body == usual | {"properties": given["properties"]}


@pytest.mark.parametrize(
    ("said", "path"),
    [
        (ON, SIGN),
        (ON, COMMON),
        ({"s3.signer": "S3V4RestSigner"}, COMMON),
        (ON | {"s3.signer.endpoint": "v1/mine"}, "/v1/mine"),
        (ON | {"signer.uri": "{url}/far/", "signer.endpoint": "/sign"}, "/far/sign"),
        (ON | {"s3.signer.uri": "{url}/far"}, f"/far{COMMON}"),
        (ON | {"signer.uri": "{url}/unused", "signer.endpoint": "{url}/whole"}, "/whole"),
    ],
)
def test_where_the_signer_is(calve, rest, table, said, path):
    said = {key: value.format(url=rest.url) for key, value in said.items()}
    rest.routes[TABLE] = table | {"config": said | {"token": "the table's"}}
    rest.routes[path] = rest.routes.pop(SIGN)
    assert scan(calve, rest) == IDS
    assert [r.headers["authorization"] for r in rest.seen(path)] == ["Bearer the table's"] * OBJECTS
    assert len(rest.requests) <= OBJECTS + 3


def test_files_are_signed_side_by_side(calve, rest, minio):
    """No data file gets its signature until all have been asked for, though one thread decodes."""
    everyone = threading.Barrier(FILES, timeout=60)

    def together(request):
        if b".parquet" in request.body:
            everyone.wait()
        return Reply(200, sign(minio, request))

    with run_stub(together) as signer:
        assert scan(calve, rest, "--threads=1", f"--set=signer.uri={signer.url}") == IDS
    assert not everyone.broken


@pytest.fixture
def large(s3_catalog):
    """One file, which takes several requests."""
    rows = pa.table({"id": range(3000), "noise": [random.randbytes(4096) for _ in range(3000)]})
    written = s3_catalog.create_table("db.large", rows.schema)
    written.append(rows)
    return {"metadata": json.loads(written.metadata.model_dump_json()), "config": ON}


def test_a_signature_is_shared_only_where_the_signer_allows(calve, rest, minio, large):
    def signatures_a_request(outer, inner):
        def answer(request):
            signed = sign(minio, request)
            signed["headers"] |= {name: [value] for name, value in inner.items()}
            return Reply(200, signed, outer)

        rest.routes |= {TABLE: large, SIGN: answer}
        rest.requests.clear()
        with run_stub(relay_to(minio.endpoint)) as store:
            own = f"--set=s3.endpoint={store.url}", "--set=s3.hedge.enabled=false"
            assert scan(calve, rest, *own) == list(range(3000))
        assert not any("cache-control" in request.headers for request in store.requests)
        gets = sum(".parquet" in request.path for request in store.requests)
        assert gets > 2
        return sum(b".parquet" in request.body for request in rest.seen(SIGN)), gets

    private = {"Cache-Control": "private"}
    assert signatures_a_request(private, {})[0] == 1
    assert signatures_a_request({}, private)[0] == 1
    for outer in {}, {"Cache-Control": "no-cache"}, {"Cache-Control": "private, max-age=0"}:
        signatures, gets = signatures_a_request(outer, {})
        assert signatures >= gets


@pytest.mark.parametrize(
    "shape", [(), ("--shards=1", "--output=out"), ("--shards=1", "--output=out", "--planning=lazy")]
)
def test_a_worker_has_its_own_requests_signed(calve, rest, shape):
    def machine(token):
        lake = {"URI": rest.url, "TOKEN": token}
        return calve.with_env(**{f"PYICEBERG_CATALOG__LAKE__{k}": v for k, v in lake.items()})

    work = machine("planner").run("plan", "db.trips", "--catalog=lake", *shape).stdout
    if shape:
        [shard] = calve.folder.glob("out/*")
        work = shard.read_bytes()
    assert not any(word in work for word in (b"planner", b"127.0.0.1", b"AWS4"))
    assert ids_of(machine("worker").arrow("run", stdin=work)) == IDS
    for_data = Counter(r.headers["authorization"] for r in rest.requests if b".parquet" in r.body)
    assert for_data == {"Bearer worker": FILES}


def test_what_the_disk_cache_has_needs_no_signature(calve, rest):
    for token, signatures in ("mine", OBJECTS), ("mine", 0), ("yours", OBJECTS):
        rest.requests.clear()
        assert scan(calve, rest, "--cache-dir=cache", f"--set=token={token}") == IDS
        assert len(rest.seen(SIGN)) == signatures


@pytest.mark.parametrize("planning", ["eager", "lazy"])
def test_a_flight_worker_has_its_own_requests_signed(servers, rest, planning):
    def serve(token, *options):
        lake = {"URI": rest.url, "TOKEN": token}
        variables = {f"PYICEBERG_CATALOG__LAKE__{k}": v for k, v in lake.items()}
        return servers.serve("--catalog=lake", *options, **variables)

    worker = serve("worker")
    coordinator = serve("planner", f"--worker={worker.uri}")
    endpoints = coordinator.plan(table="db.trips", shards=3, planning=planning).endpoints
    tickets = [endpoint.ticket.ticket for endpoint in endpoints]
    assert not any(word in ticket for ticket in tickets for word in (b"planner", b"AWS4-"))
    assert ids_of(pa.concat_tables(map(worker.fetch, tickets))) == IDS
    for_data = Counter(r.headers["authorization"] for r in rest.requests if b".parquet" in r.body)
    assert for_data == {"Bearer worker": FILES}


@pytest.mark.parametrize("login", [(), ("--set=rest.sigv4-enabled=true",)])
@pytest.mark.parametrize("key", ["s3.signer.uri", "signer.endpoint"])
def test_a_signer_elsewhere_gets_the_login_only_if_the_user_names_it(
    calve, rest, minio, table, key, login
):
    keys = "--set=rest.access-key-id=mine", "--set=rest.secret-access-key=secret"
    own = (
        "--set=token=mine",
        "--set=header.X-Key=mine",
        "--set=rest.signing-region=r",
        *keys,
        *login,
    )

    def sent():
        values = {value for request in far.requests for value in request.headers.values()}
        far.requests.clear()
        return {value for value in values if "mine" in value or "Bearer" in value}

    with run_server() as far:
        said = ON | {key: far.url}
        far.routes["*"] = rest.routes[SIGN]
        rest.routes[TABLE] = table | {"config": said}
        assert scan(calve, rest, *own) == IDS
        assert sent() == set()
        rest.routes[TABLE] = table | {"config": said | {"token": "vended"}}
        far.routes["*"] = error(401)
        assert "set s3.signer.uri" in calve.fails("scan", "db.trips", rest.option, *own)
        assert sent() == {"Bearer vended"}
        far.routes["*"], rest.routes[TABLE] = rest.routes[SIGN], table | {"config": said}
        assert scan(calve, rest, *own, f"--set=s3.signer.uri={far.url}") == IDS
        assert {"Bearer mine", "mine"} <= sent()


def test_a_signers_redirect_takes_nothing_elsewhere(calve, rest):
    with run_server() as far:
        rest.routes[SIGN] = Reply(307, b"", {"Location": far.url})
        assert "HTTP 307" in calve.fails("scan", "db.trips", rest.option, "--set=token=mine")
    assert far.requests == []


def test_a_stores_redirect_takes_no_signature_elsewhere(calve, rest):
    with run_server() as far, run_server() as store:
        store.routes["*"] = Reply(307, b"", {"Location": far.url})
        moved = f"--set=s3.endpoint={store.url}"
        assert "HTTP 307" in calve.fails("scan", "db.trips", rest.option, moved)
    assert "authorization" in store.requests[0].headers
    assert far.requests == []


def test_a_table_by_its_folder(calve, rest, minio, table):
    rest.routes[COMMON] = rest.routes.pop(SIGN)
    folder = table["metadata"]["location"], f"--set=s3.endpoint={minio.endpoint}"
    signing = *folder, "--set=s3.signer=S3V4RestSigner", "--set=token=mine"
    assert ids_of(calve.scan(*signing, f"--set=s3.signer.uri={rest.url}")) == IDS
    assert {(r.path, r.headers["authorization"]) for r in rest.requests} == {
        (COMMON, "Bearer mine")
    }
    assert "no s3.signer.uri" in calve.fails("scan", *signing)
    assert "only S3V4RestSigner" in calve.fails("scan", *folder, rest.option, "--set=s3.signer=x")


def test_keys_come_before_the_signer(calve, rest, minio):
    assert scan(calve, rest, *minio.options) == IDS
    by_variables = calve.with_env(**minio.variables)
    assert scan(by_variables, rest, "--set=s3.remote-signing-enabled=false") == IDS
    rest.routes[TABLE]["storage-credentials"] = [{"prefix": "s3", "config": minio.properties}]
    assert scan(calve, rest) == IDS
    assert rest.seen(SIGN) == []


def test_a_catalog_that_signs_only_when_asked(calve, rest, table):
    signed = rest.routes[TABLE]
    rest.routes[TABLE] = lambda r: signed if r.headers[DELEGATION] == "remote-signing" else table
    assert scan(calve, rest) == IDS
    assert [r.query for r in rest.seen(TABLE)] == [{}, {"snapshots": "refs"}]


@pytest.mark.parametrize("asked_to_sign", [None, error(400), error(500)])
def test_own_keys_where_no_access_is_offered(calve, rest, minio, table, asked_to_sign):
    rest.routes[TABLE] = table
    assert scan(calve.with_env(**minio.variables), rest) == IDS
    assert len(rest.seen(TABLE)) == 1
    # Keys that take a look-up.
    (calve.folder / ".aws").mkdir()
    (calve.folder / ".aws/credentials").write_text(
        f"[default]\naws_access_key_id={minio.access_key}\naws_secret_access_key={minio.secret_key}"
    )
    rest.routes[TABLE] = in_turn(table, asked_to_sign or table)
    assert scan(calve, rest) == IDS
    assert len(rest.seen(TABLE)) == 3


def test_an_address_that_expires_is_renewed(calve, rest, minio, table):
    said = (table | {"config": ON | {"signer.endpoint": name}} for name in ("old", "new"))
    rest.routes |= {
        TABLE: in_turn(*said),
        "/old": lambda r: error(400) if b".parquet" in r.body else sign(minio, r),
        "/new": rest.routes[SIGN],
    }
    assert scan(calve, rest) == IDS
    assert len(rest.seen(TABLE)) == 2


def test_passing_faults_of_signer_login_and_signature(calve, rest, minio):
    def stale(request):
        signed = sign(minio, request)
        signed["headers"]["Authorization"][0] += "0"
        return Reply(200, signed, {"Cache-Control": "private"})

    steps = in_turn(lambda _: error(503), lambda _: error(401), stale, rest.routes[SIGN])
    rest.routes[SIGN] = lambda request: steps(request)(request)
    rest.routes["/v1/oauth/tokens"] = in_turn({"access_token": "one"}, {"access_token": "two"})
    assert scan(calve, rest, "--set=credential=a:b") == IDS
    tokens = [request.headers["authorization"] for request in rest.seen(SIGN)]
    assert tokens == ["Bearer one"] * 2 + ["Bearer two"] * (OBJECTS + 1)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (error(403, "not hunter2's"), "set s3.remote-signing-enabled=false"),
        (error(404), "was not signed"),
        (error(500, "down"), "down"),
        (b"<html>", "not valid JSON"),
        ({"headers": {}}, "the signer's reply"),
        ({"uri": "file:///nowhere", "headers": {}}, "not of HTTP"),
        ({"uri": "x", "headers": {"Authorization": "hunter2"}}, "lists of strings"),
    ],
)
def test_a_faulty_signer(calve, rest, answer, words):
    rest.routes[SIGN] = answer
    options = rest.option, "--set=token=hunter2", "--set=rest.client.max-retries=0"
    message = calve.fails("scan", "db.trips", *options)
    assert words in message
    assert "no such object" not in message
    assert "hunter2" not in message


def test_a_login_never_leaves_tls_for_a_signer(calve, rest, table, certificate):
    with run_server(certificate) as secure:
        secure.routes = rest.routes | {TABLE: table | {"config": ON | {"signer.uri": rest.url}}}
        options = secure.option, f"--set=ssl.cabundle={certificate.public}", "--set=token=t"
        assert "from https" in calve.fails("scan", "db.trips", *options)
    assert rest.requests == []


def test_an_interrupt_does_not_wait_for_the_signer(calve, rest, minio, large):
    asked, over = threading.Event(), threading.Event()

    def stall(request):
        if b".parquet" in request.body:
            asked.set()
            over.wait()
        return Reply(200, sign(minio, request), {"Cache-Control": "private"})

    rest.routes[TABLE] = large
    with run_stub(stall) as signer:
        options = f"--set=signer.uri={signer.url}", "--set=rest.client.socket-timeout-ms=900000"
        with calve.start("scan", "db.trips", rest.option, *options, "--format=null") as process:
            try:
                assert asked.wait(HANG_SECONDS)
                process.send_signal(signal.SIGINT)
                assert process.wait(HANG_SECONDS) in {130, -signal.SIGINT}
            finally:
                over.set()
                process.kill()
