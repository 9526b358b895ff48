"""Logins to a REST catalog, its redirects, and what it forbids."""

import base64
import gzip
import json

import pytest

from tests.e2e.support.rest import TABLE, config, error, in_turn, loaded, run_server, signer
from tests.e2e.support.servers import Reply, make_certificate
from tests.e2e.support.trips import LIVE_IDS, write_trips

CONFIG = "/v1/config"
TOKENS = "/v1/oauth/tokens"
ROWS = len(LIVE_IDS)
DELEGATION = "x-iceberg-access-delegation"
CLOUD_PLATFORM = "https://www.googleapis.com/auth/cloud-platform"


@pytest.fixture(scope="module")
def trips(tmp_path_factory):
    return write_trips(tmp_path_factory.mktemp("trips"))


@pytest.fixture
def rest(trips):
    with run_server() as server:
        server.routes = {CONFIG: config(), TABLE: loaded(trips), TOKENS: {"access_token": "given"}}
        yield server


@pytest.fixture
def other():
    """At another origin. Its tokens are numbered, and are due for renewal at once."""
    with run_server() as server:
        server.routes["*"] = lambda _: Reply(
            200,
            {"access_token": f"token-{len(server.requests)}", "expires_in": 0},
            {"Metadata-Flavor": "Google"},
        )
        yield server


def on(rest, *settings):
    return ["db.trips", rest.option, *(f"--set={setting}" for setting in settings)]


def logins(server):
    return [request.headers.get("authorization") for request in server.requests]


def test_headers_go_to_the_catalogs_token_endpoint_alone(calve, rest, other):
    own = "credential=a:b", "header.X-Realm=prod", "header.Content-Type=application/json"
    rest.routes[CONFIG] = config(defaults={"header.X-More": "1"})
    assert calve.count(*on(rest, *own)) == ROWS
    [request] = rest.seen(TOKENS)
    assert request.headers["x-realm"] == "prod"
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    assert calve.count(*on(rest, *own, f"oauth2-server-uri={other.url}")) == ROWS
    assert {"x-realm" in request.headers for request in other.requests} == {False}


def test_pyicebergs_oauth2_uses_http_basic(calve, rest):
    oauth2 = {"client_id": "me", "client_secret": "hunter2 &", "token_url": rest.url + TOKENS}
    catalog = {"auth": {"type": "oauth2", "oauth2": oauth2 | {"scope": "read"}}}
    (calve.folder / ".pyiceberg.yaml").write_text(json.dumps({"catalog": {"default": catalog}}))
    assert calve.count(*on(rest)) == ROWS
    basic = base64.b64encode(b"me:hunter2 &").decode()
    assert logins(rest) == [f"Basic {basic}", "Bearer given", "Bearer given"]
    assert rest.requests[0].form == {"grant_type": "client_credentials", "scope": "read"}
    rest.routes[TOKENS] = error(401, f"{basic} is hunter2 &")
    message = calve.fails("count", *on(rest))
    assert basic not in message
    assert "hunter2" not in message


def test_google_from_a_file(calve, rest, other, certificate):
    account = {
        "type": "service_account",
        "client_email": "reader@example.invalid",
        "private_key": certificate.private.read_text(),
        "token_uri": other.url,
    }
    (calve.folder / "key.json").write_text(json.dumps(account))

    def scope():
        claims = other.requests[-1].form["assertion"].split(".")[1]
        return json.loads(base64.urlsafe_b64decode(claims + "=="))["scope"]

    usual = calve.with_env(GOOGLE_APPLICATION_CREDENTIALS="key.json")
    assert usual.count(*on(rest, "auth.type=google")) == ROWS
    assert logins(rest) == ["Bearer token-1", "Bearer token-2"]
    assert scope() == CLOUD_PLATFORM
    javas = "rest.auth.type=org.apache.iceberg.gcp.auth.GoogleAuthManager", "gcp.auth.scopes=a,b"
    for source in "path=key.json", f"json={json.dumps(account)}":
        assert calve.count(*on(rest, *javas, f"gcp.auth.credentials-{source}")) == ROWS
        assert scope() == "a b"
    (calve.folder / ".pyiceberg.yaml").write_text(
        "catalog: {default: {auth: {type: google, google: "
        "{credentials_path: key.json, scopes: [c, d]}}}}"
    )
    assert calve.count(*on(rest)) == ROWS
    assert scope() == "c d"


def test_google_from_the_machine_after_a_token(calve, rest, other):
    assert "gcloud auth" in calve.fails("count", *on(rest, "auth.type=google"))
    machine = calve.with_env(GCE_METADATA_HOST=other.url.removeprefix("http://"))
    rest.routes[TABLE] = in_turn(error(401), rest.routes[TABLE])
    assert machine.count(*on(rest, "auth.type=google", "token=pasted")) == ROWS
    assert logins(rest) == ["Bearer pasted", "Bearer pasted", "Bearer token-1"]


def test_entra(calve, rest, other):
    principal = calve.with_env(
        AZURE_AUTHORITY_HOST=other.url,
        AZURE_TENANT_ID="t",
        AZURE_CLIENT_ID="c",
        AZURE_CLIENT_SECRET="secret",
    )
    assert principal.count(*on(rest, "auth.type=entra", "auth.entra.scopes=api://x")) == ROWS
    assert logins(rest) == ["Bearer token-1", "Bearer token-2"]
    assert other.requests[0].form["scope"] == "api://x"
    chosen = "auth.entra.managed_identity_client_id=1"
    assert "AZURE_CLIENT_ID" in principal.fails("count", *on(rest, "auth.type=entra", chosen))

    other.routes["*"] = {"access_token": "managed", "expires_in": 3599}
    managed = calve.with_env(IDENTITY_ENDPOINT=other.url, AZURE_TOKEN_CREDENTIALS="prod")
    assert managed.count(*on(rest, "auth.type=entra")) == ROWS
    assert logins(rest)[-1] == "Bearer managed"
    assert other.requests[-1].query["resource"] == "https://storage.azure.com"


@pytest.mark.parametrize("kind", ["google", "entra"])
def test_a_catalog_cannot_ask_for_the_machines_login(calve, rest, other, kind):
    host = other.url.removeprefix("http://")
    machine = calve.with_env(GCE_METADATA_HOST=host, IDENTITY_ENDPOINT=other.url)
    rest.routes[CONFIG] = config(overrides={"rest.auth.type": kind})
    assert f"set auth.type to {kind} yourself" in machine.fails("count", *on(rest))
    assert machine.count(*on(rest, "token=pasted")) == ROWS
    assert other.requests == []


def test_a_client_certificate(calve, rest, certificate, tmp_path):
    mine = make_certificate(tmp_path)
    both = tmp_path / "both.pem"
    # As an editor on Windows saves it.
    both.write_text(mine.private.read_text() + mine.public.read_text(), newline="\r\n")
    with run_server(certificate, client=mine) as secure:
        secure.routes = rest.routes

        def showing(**files):
            usual = f"ssl.cabundle={certificate.public}", "rest.client.max-retries=0"
            shown = (f"ssl.client.{name}={path}" for name, path in files.items())
            return on(secure, *usual, *shown)

        for files in {}, {"cert": certificate.public, "key": certificate.private}:
            assert "check ssl.client.cert" in calve.fails("count", *showing(**files))
        for words, files in {
            "but not ssl.client.cert": {"key": mine.private},
            "absent: no such file": {"cert": "absent"},
            "holds no certificate": {"cert": mine.private},
            "holds no unencrypted private key": {"cert": mine.public},
            "is not the key of": {"cert": mine.public, "key": certificate.private},
        }.items():
            assert words in calve.fails("count", *showing(**files))
        assert secure.requests == []
        assert calve.count(*showing(cert=mine.public, key=mine.private)) == ROWS
        assert calve.count(*showing(cert=both), "--set=credential=a:b") == ROWS


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Credential vending was requested, but no credentials are available"),
        error(403, "not authorized for op LOAD_TABLE_WITH_READ_DELEGATION"),
        error(500, "NotSupportedException: Doesn't support credential vending"),
    ],
)
def test_a_catalog_that_cannot_vend(calve, rest, trips, other, refusal):
    rest.routes[TABLE] = lambda r: refusal if DELEGATION in r.headers else loaded(trips)
    assert calve.count(*on(rest)) == ROWS
    assert len(rest.seen(TABLE)) == 2
    words = refusal.body["error"]["message"]
    insisting = "header.X-Iceberg-Access-Delegation=vended-credentials"
    assert words in calve.fails("count", *on(rest, insisting))
    other.routes["*"] = Reply(403)
    moved = f"--relocate={trips}=s3://lake"
    message = calve.fails("count", *on(rest, f"s3.endpoint={other.url}"), moved)
    assert "access denied" in message
    assert words in message


def test_both_refusals_are_told(calve, rest):
    rest.routes[TABLE] = in_turn(error(403, "no right"), error(400, "the header must be present"))
    message = calve.fails("count", *on(rest))
    assert message.index("no right") < message.index("must be present")


def moved(status, place):
    return Reply(status, b"", {"Location": place})


@pytest.mark.parametrize("status", [301, 302, 307, 308])
def test_a_redirect_within_the_catalog_keeps_the_login(calve, rest, status):
    for path, place, new in [
        (TOKENS, f"{rest.url}/a", "/a"),
        (CONFIG, "/b?c=1", "/b"),
        (TABLE, "renamed", TABLE.replace("trips", "renamed")),
    ]:
        rest.routes |= {new: rest.routes[path], path: moved(status, place)}
    assert calve.count(*on(rest, "credential=me:secret")) == ROWS
    assert rest.seen("/a")[0].form["client_secret"] == "secret"
    assert logins(rest)[2:] == ["Bearer given"] * 4


def test_a_redirected_request_is_signed_anew(calve, rest):
    rest.routes |= {"/new": rest.routes[TABLE], TABLE: moved(307, "/new")}
    assert calve.count(*on(rest, "rest.sigv4-enabled=true")) == ROWS
    assert signer(rest.seen("/new")[0], "unused") == ["unused", "us-east-1", "execute-api"]


@pytest.mark.parametrize("signing", ["false", "true"])
def test_another_host_gets_no_login(calve, rest, other, signing):
    calve = calve.with_env(AWS_SESSION_TOKEN="hunter2")
    arguments = on(rest, "token=hunter2", "header.X-Key=hunter2", f"rest.sigv4-enabled={signing}")
    other.routes["/there"] = in_turn(rest.routes[TABLE], error(401))
    rest.routes[TABLE] = moved(307, f"{other.url}/there?sig=hush")
    assert calve.count(*arguments) == ROWS
    assert f"HTTP 307 to {other.url}/there, where no login is sent" in calve.fails(
        "count", *arguments
    )
    for request in other.requests:
        assert request.headers.keys() == {"host", "user-agent", "accept", "accept-encoding"}


def test_redirects_that_are_not_followed(calve, rest, other, certificate):
    rest.routes[TOKENS] = moved(307, other.url)
    assert "where no login is sent" in calve.fails("count", *on(rest, "credential=a:b"))
    with run_server(certificate) as secure:
        secure.routes["*"] = moved(302, other.url)
        assert "HTTP 302" in calve.fails("count", *on(secure, f"ssl.cabundle={certificate.public}"))
    assert other.requests == []
    rest.routes[TABLE] = moved(308, TABLE)
    assert "leads to no answer" in calve.fails("count", *on(rest))


def test_replies_may_be_gzipped(calve, rest):
    packed = gzip.compress(json.dumps(rest.routes[TABLE]).encode())
    rest.routes[TABLE] = Reply(200, packed, {"Content-Encoding": "gzip"})
    assert calve.count(*on(rest)) == ROWS
    assert rest.requests[-1].headers["accept-encoding"] == "gzip"
    rest.routes[TABLE] = Reply(200, b"not gzip at all", {"Content-Encoding": "gzip"})
    assert "not compressed as it says" in calve.fails("count", *on(rest))


@pytest.fixture
def guarded(rest):
    """`hr` is forbidden, but not `hr.open`; `gone` has been dropped since it was listed."""
    below = {None: [["db"], ["gone"], ["hr"]], "hr": [["hr", "open"]]}
    rest.routes |= {
        "/v1/namespaces": lambda r: {"namespaces": below.get(r.query.get("parent"), [])},
        "/v1/namespaces/db/tables": {"identifiers": [{"name": "trips"}]},
        "/v1/namespaces/hr/tables": error(403, "keep out"),
        "/v1/namespaces/hr%1Fopen/tables": {"identifiers": [{"name": "t"}]},
    }
    return rest


def test_a_listing_passes_over_a_forbidden_namespace(calve, guarded):
    done = calve.run("tables", guarded.option)
    assert done.stdout == b"db.trips\nhr.open.t\n"
    gone, forbidden = done.stderr.decode().splitlines()
    assert "leaves out gone:" in gone
    assert "leaves out hr:" in forbidden
    assert "keep out" in forbidden
    assert "keep out" in calve.fails("tables", "hr", guarded.option)
    for fault in 401, 501:
        guarded.routes["/v1/namespaces/hr/tables"] = error(fault)
        assert f"HTTP {fault}" in calve.fails("tables", guarded.option)


def test_sql_lists_around_a_forbidden_namespace(calve, guarded):
    query = "SELECT table_name FROM information_schema.tables ORDER BY 1"
    done = calve.run("sql", query, guarded.option)
    assert done.stdout == b"table_name\nt\ntrips\n"
    assert b"leaves out hr:" in done.stderr


def test_glue_lists_around_a_forbidden_database(calve, other):
    other.routes["/"] = in_turn(
        {"DatabaseList": [{"Name": "hr"}, {"Name": "db"}]},
        Reply(400, {"__type": "AccessDeniedException"}),
        {"TableList": [{"Name": "t", "Parameters": {"table_type": "ICEBERG"}}]},
    )
    done = calve.run("tables", "--set=type=glue", f"--set=glue.endpoint={other.url}")
    assert done.stdout == b"db.t\n"
    assert b"leaves out hr:" in done.stderr
