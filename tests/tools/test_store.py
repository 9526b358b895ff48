"""The benchmarks' S3, through Python's HTTP client and pyarrow's S3 client."""

import resource
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPSConnection

import pytest
from pyarrow import fs

from bench.harness.store import run_store

DIGITS = b"0123456789"
LARGE = bytes(range(251)) * 4000
MANY = [f"b/many/{number:04}" for number in range(1001)]
OBJECTS = {
    "b/t/data/digits": DIGITS,
    "b/t/data/large": LARGE,
    "b/t/data/a b+%&é": b"awkward",
    "b/t/empty": b"",
    "b/t/metadata/m.avro": b"manifest",
    **dict.fromkeys(MANY, b"x"),
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    for key, content in OBJECTS.items():
        (folder / key).parent.mkdir(parents=True, exist_ok=True)
        (folder / key).write_bytes(content)
    with run_store(folder, delay_ms=1) as running:
        yield running


@pytest.fixture
def ask(store):
    """Sends requests over one connection."""
    with closing(store.connect()) as connection:

        def send(method, path, **headers):
            connection.request(method, path, headers=headers)
            response = connection.getresponse()
            return response.status, response.headers, response.read()

        yield send


@pytest.mark.parametrize(
    ("wanted", "status", "content_range", "body"),
    [
        ("2-4", 206, "bytes 2-4/10", b"234"),
        ("7-", 206, "bytes 7-9/10", b"789"),
        ("8-99", 206, "bytes 8-9/10", b"89"),
        ("-3", 206, "bytes 7-9/10", b"789"),
        ("-99", 206, "bytes 0-9/10", DIGITS),
        ("4-2", 200, None, DIGITS),
        ("-", 200, None, DIGITS),
        ("0-1,3-4", 200, None, DIGITS),
    ],
)
def test_ranges(ask, wanted, status, content_range, body):
    got_status, headers, got_body = ask("GET", "/b/t/data/digits", Range=f"bytes={wanted}")
    assert (got_status, headers["Content-Range"], got_body) == (status, content_range, body)


@pytest.mark.parametrize(
    ("key", "wanted"), [("data/digits", "10-"), ("data/digits", "-0"), ("empty", "0-")]
)
def test_a_range_past_the_end_gives_the_size(ask, key, wanted):
    status, headers, _ = ask("GET", f"/b/t/{key}", Range=f"bytes={wanted}")
    assert (status, headers["Content-Range"]) == (416, f"bytes */{len(OBJECTS[f'b/t/{key}'])}")


@pytest.mark.parametrize(
    ("method", "path", "status", "code"),
    [
        ("GET", "/b/absent", 404, b"NoSuchKey"),
        ("GET", "/b/t", 404, b"NoSuchKey"),
        ("GET", "/absent?list-type=2", 404, b"NoSuchBucket"),
        ("GET", "/b/../b/t/empty", 400, b"InvalidURI"),
        ("DELETE", "/b/t/empty", 405, b"MethodNotAllowed"),
    ],
)
def test_errors(ask, method, path, status, code):
    got_status, _, body = ask(method, path)
    assert got_status == status
    assert code in body


def test_requests_are_counted_by_method_and_kind(store, ask):
    store.counts(reset=True)
    assert ask("HEAD", "/b/t/data/large")[1]["Content-Length"] == str(len(LARGE))
    assert ask("GET", "/b/t/data/large")[2] == LARGE
    for path in ("/b/t/data/absent", "/b/t/metadata/m.avro", "/b/t/empty", "/b?list-type=2"):
        ask("GET", path)
    assert store.counts(reset=True) == {
        "HEAD data": 1,
        "GET data": 2,
        "GET manifest": 1,
        "GET metadata": 1,
        "GET bucket": 1,
    }
    assert store.counts() == {}


def test_only_requests_that_follow_an_answer_add_a_round_trip(tmp_path):
    (tmp_path / "b/t/data").mkdir(parents=True)
    # The delay is long enough that a busy machine still sends all of a round within it.
    with run_store(tmp_path, delay_ms=3000) as store, ExitStack() as stack:
        for keys in (["t/metadata/m.avro"], ["t/data/x", "t/data/x", "t/data/y"]):
            connections = [stack.enter_context(closing(store.connect())) for _ in keys]
            for connection, key in zip(connections, keys, strict=True):
                connection.request("GET", f"/b/{key}")
            for connection in connections:
                connection.getresponse().read()
        assert store.trips() == {"round trips": 2, "data files": 2}
        store.counts(reset=True)
        assert store.trips() == {"round trips": 0, "data files": 0}


def fetch_large(store, client="anyone"):
    with closing(store.connect()) as connection:
        signature = f"AWS4-HMAC-SHA256 Credential={client}/20260101/us-east-1/s3/aws4_request"
        connection.request("GET", "/b/large", headers={"Authorization": signature})
        response = connection.getresponse()
        return response.status, response.read()


@pytest.fixture
def one_object(tmp_path):
    (tmp_path / "b").mkdir()
    (tmp_path / "b/large").write_bytes(LARGE)
    return tmp_path


def test_the_connections_of_one_client_share_its_bandwidth(one_object):
    with run_store(one_object, 0, client_mb_per_second=4) as store, ThreadPoolExecutor(4) as pool:
        start = time.monotonic()
        assert list(pool.map(fetch_large, [store] * 4)) == [(200, LARGE)] * 4
        assert time.monotonic() - start > 0.95
        assert store.bytes_sent() == 4 * len(LARGE)


def test_requests_beyond_the_most_at_once_are_refused(one_object):
    with run_store(one_object, 2000, most_at_once=2) as store, ThreadPoolExecutor(3) as pool:
        assert sorted(status for status, _ in pool.map(fetch_large, [store] * 3)) == [200, 200, 503]
        assert store.traffic()["refused"] == 1


def test_tls_is_served_with_a_chain_that_the_bundle_trusts(one_object):
    with run_store(one_object, 0, tls=True) as store:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(store.ca_bundle)
        with closing(HTTPSConnection("127.0.0.1", store.port, context=context)) as connection:
            connection.request("GET", "/b/large")
            assert connection.getresponse().read() == LARGE


def test_an_s3_client_lists_and_reads(store, monkeypatch):
    for name, value in store.variables.items():
        monkeypatch.setenv(name, value)
    client = fs.S3FileSystem(
        endpoint_override=store.variables["AWS_ENDPOINT_URL"], region="us-east-1", anonymous=True
    )

    def listed(folder, recursive):
        found = client.get_file_info(fs.FileSelector(folder, recursive=recursive))
        return {info.path: info.size for info in found if info.is_file or not recursive}

    assert listed("b/t", False) == {"b/t/data": None, "b/t/empty": 0, "b/t/metadata": None}
    assert listed("b", True) == {key: len(content) for key, content in OBJECTS.items()}
    assert client.open_input_file("b/t/data/a b+%&é").read() == b"awkward"


def test_a_thousand_connections_at_once(store):
    with ExitStack() as stack:
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (limits[1], limits[1]))
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        connections = [stack.enter_context(closing(store.connect())) for _ in range(1000)]
        for connection in connections:
            connection.request("GET", "/b/t/data/digits")
        assert {each.getresponse().read() for each in reversed(connections)} == {DIGITS}
