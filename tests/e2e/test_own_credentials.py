"""The user's own credentials go only where the user says, and a failed look-up is made again."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

import pytest

from tests.e2e.support.program import Calve
from tests.e2e.support.rest import TABLE, Server, config, loaded, run_server
from tests.e2e.support.servers import Certificate, Reply
from tests.e2e.support.stub import Request
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips

S3 = "s3://lake"
GCS = "gs://lake"
AZURE = "abfss://lake@account.dfs.core.windows.net"
ENDPOINTS = {S3: "s3.endpoint", GCS: "gcs.service.host", AZURE: "adls.connection-string.account"}
MINE = "mine1234"
TOKEN = Reply(200, {"access_token": MINE, "expires_in": 3599}, {"Metadata-Flavor": "Google"})
KEYS = {"s3.access-key-id": "id", "s3.secret-access-key": "secret"}
PRINCIPAL = {"adls.tenant-id": "t", "adls.client-id": "c", "adls.client-secret": "secret"}


@pytest.fixture(scope="module")
def trips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


def serve(request: Request, folder: Path) -> Reply:
    return Reply(200, (folder / unquote(request.path).partition("/trips/")[2]).read_bytes())


@pytest.fixture
def store(trips: Path) -> Iterator[Server]:
    """Serves the table in any of the three protocols, to anyone."""
    with run_server() as server:
        server.routes["*"] = lambda request: serve(request, trips)
        yield server


@pytest.fixture
def rest(trips: Path) -> Iterator[Server]:
    with run_server() as server:
        server.routes = {"/v1/config": config(), TABLE: loaded(trips)}
        yield server


@pytest.fixture
def issuer() -> Iterator[Server]:
    with run_server() as server:
        server.routes["*"] = TOKEN
        yield server


@pytest.fixture
def machine(calve: Calve, issuer: Server) -> Calve:
    """One with an identity at Google and at Azure."""
    return calve.with_env(
        STORAGE_EMULATOR_HOST=None,
        AZURE_STORAGE_CONNECTION_STRING=None,
        GCE_METADATA_HOST=issuer.url.removeprefix("http://"),
        IDENTITY_ENDPOINT=issuer.url,
        AZURE_AUTHORITY_HOST=issuer.url,
        AZURE_TOKEN_CREDENTIALS="prod",
    )


def options(settings: dict[str, str]) -> list[str]:
    return [f"--set={key}={value}" for key, value in settings.items()]


def table_at(root: str, trips: Path, rest: Server) -> list[str]:
    return ["db.trips", rest.option, f"--relocate={trips}={root}/trips"]


@pytest.mark.parametrize("said_in", ["config", "defaults", "overrides"])
@pytest.mark.parametrize(
    ("root", "own"),
    [
        (S3, KEYS | {"s3.session-token": MINE}),
        (GCS, {}),
        (GCS, {"gcs.oauth2.token": MINE}),
        (AZURE, {}),
        (AZURE, PRINCIPAL),
        (AZURE, {"adls.sas-token": f"sig={MINE}"}),
        (AZURE, {"adls.account-key": MINE}),
    ],
)
def test_an_endpoint_that_only_the_catalog_names(
    machine: Calve,
    trips: Path,
    rest: Server,
    store: Server,
    root: str,
    own: dict[str, str],
    said_in: str,
) -> None:
    endpoint = {ENDPOINTS[root]: store.url}
    rest.routes[TABLE if said_in == "config" else "/v1/config"][said_in] = endpoint
    arguments = [*table_at(root, trips, rest), *options(own)]
    message = machine.fails("scan", *arguments)
    assert f"set {ENDPOINTS[root]} to it yourself" in message
    assert MINE not in message
    assert store.requests == []
    assert ids_of(machine.scan(*arguments, *options(endpoint))) == LIVE_IDS


@pytest.mark.parametrize(
    ("root", "vended"),
    [
        (S3, KEYS),
        (S3, {"client.access-key-id": "id", "client.secret-access-key": "secret"}),
        (GCS, {"gcs.no-auth": "true"}),
        (AZURE, {"adls.account-key": "dmVuZGVk"}),
    ],
)
def test_vended_credentials_go_alone(
    machine: Calve, trips: Path, rest: Server, store: Server, root: str, vended: dict[str, str]
) -> None:
    rest.routes[TABLE]["config"] = vended | {ENDPOINTS[root]: store.url}
    own = dict.fromkeys(["s3.session-token", "client.session-token", "adls.sas-token"], MINE)
    assert ids_of(machine.scan(*table_at(root, trips, rest), *options(own))) == LIVE_IDS
    assert MINE not in repr(store.requests)


def test_lasting_keys_sign_for_any_endpoint(
    calve: Calve, trips: Path, rest: Server, store: Server
) -> None:
    rest.routes[TABLE]["config"] = {"s3.endpoint": store.url}
    assert ids_of(calve.scan(*table_at(S3, trips, rest), *options(KEYS))) == LIVE_IDS
    assert all("Credential=id/" in request.headers["authorization"] for request in store.requests)


def test_a_grant_for_one_account_moves_no_other(
    machine: Calve, trips: Path, rest: Server, store: Server
) -> None:
    grant = {"adls.sas-token.other": "sig=a", ENDPOINTS[AZURE]: store.url}
    rest.routes[TABLE]["storage-credentials"] = [{"prefix": AZURE, "config": grant}]
    assert "yourself" in machine.fails("scan", *table_at(AZURE, trips, rest))
    assert store.requests == []


def test_a_catalog_chooses_no_proxy_and_no_certificates(
    calve: Calve, trips: Path, rest: Server, store: Server, certificate: Certificate
) -> None:
    with run_server() as proxy, run_server(certificate) as untrusted:
        rest.routes[TABLE]["config"] = {
            "s3.proxy-uri": proxy.url,
            "http-client.proxy-endpoint": proxy.url,
            "s3.ca-bundle": str(certificate.public),
        }
        table = table_at(S3, trips, rest)
        assert ids_of(calve.scan(*table, f"--set=s3.endpoint={store.url}")) == LIVE_IDS
        assert "certificate" in calve.fails("scan", *table, f"--set=s3.endpoint={untrusted.url}")
    assert proxy.requests == untrusted.requests == []


def test_a_catalog_moves_no_token_service(
    calve: Calve, trips: Path, rest: Server, issuer: Server
) -> None:
    (calve.folder / "proof").write_text(MINE)
    pod = calve.with_env(
        AWS_ACCESS_KEY_ID=None,
        AWS_SECRET_ACCESS_KEY=None,
        AWS_ROLE_ARN="arn:aws:iam::123456789012:role/reader",
        AWS_WEB_IDENTITY_TOKEN_FILE="proof",
    )
    with run_server() as other:
        moved = dict.fromkeys(["sts.endpoint", "auth.oauth2.token_url"], other.url)
        rest.routes["/v1/config"] = config(overrides=moved)
        login = {"credential": f"me:{MINE}", "oauth2-server-uri": issuer.url}
        message = pod.fails("scan", *table_at(S3, trips, rest), *options(login))
    assert "cannot assume" in message
    assert other.requests == []


def test_a_catalog_cannot_ask_for_a_session_token(calve: Calve, rest: Server) -> None:
    rest.routes["/v1/config"] = config(overrides={"rest.sigv4-enabled": "true"})
    assert calve.count("db.trips", rest.option) == len(LIVE_IDS)
    message = calve.with_env(AWS_SESSION_TOKEN=MINE).fails("count", "db.trips", rest.option)
    assert "set rest.sigv4-enabled yourself" in message
    assert MINE not in repr(rest.requests)


def test_a_connection_string_serves_its_own_account(
    machine: Calve, trips: Path, store: Server
) -> None:
    table = [trips, f"--relocate={trips}/data={AZURE}/trips/data"]

    def string(path: str) -> str:
        return (
            f"--set=adls.connection-string=BlobEndpoint={store.url}{path};SharedAccessSignature=a"
        )

    assert "AccountName" in machine.fails("scan", *table, string(""))
    assert store.requests == []
    with run_server() as own:
        own.routes["*"] = store.routes["*"]
        elsewhere = f"--set=adls.account-host={own.url}"
        assert ids_of(machine.scan(*table, string("/other"), elsewhere)) == LIVE_IDS
    assert store.requests == []
    assert ids_of(machine.scan(*table, string("/account"))) == LIVE_IDS


@pytest.mark.parametrize("root", [S3, GCS, AZURE])
def test_a_failed_look_up_is_not_remembered(
    machine: Calve, trips: Path, rest: Server, store: Server, issuer: Server, root: str
) -> None:
    keys = {"AccessKeyId": MINE, "SecretAccessKey": "s", "Expiration": "2100-01-01T00:00:00Z"}
    found = Reply(200, keys | {"Token": "t"}) if root == S3 else TOKEN
    issuer.routes["*"] = lambda _: found if store.requests else Reply(404, b"")
    store.routes["*"] = lambda request: (
        serve(request, trips)
        if MINE in request.headers.get("authorization", "")
        else Reply(403, b"")
    )
    container = machine.with_env(
        AWS_ACCESS_KEY_ID=None,
        AWS_SECRET_ACCESS_KEY=None,
        AWS_CONTAINER_CREDENTIALS_FULL_URI=issuer.url,
    )
    arguments = [*table_at(root, trips, rest), f"--set={ENDPOINTS[root]}={store.url}"]
    assert ids_of(container.scan(*arguments)) == LIVE_IDS
    assert "authorization" not in store.requests[0].headers
