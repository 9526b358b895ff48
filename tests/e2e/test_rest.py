"""The REST catalog against scripted servers, which have the habits of the real ones."""

import base64
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from tests.e2e.support.program import Calve
from tests.e2e.support.rest import (
    TABLE,
    Server,
    config,
    error,
    in_turn,
    loaded,
    run_server,
    signer,
)
from tests.e2e.support.servers import Certificate, Reply
from tests.e2e.support.stub import Request
from tests.e2e.support.trips import LIVE_IDS, ids_of, write_trips

CONFIG = "/v1/config"
TOKENS = "/v1/oauth/tokens"
SECRET = "hunter2 &+/hunter2"
ROWS = len(LIVE_IDS)


@pytest.fixture(scope="module")
def trips(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return write_trips(tmp_path_factory.mktemp("trips"))


@pytest.fixture
def rest(trips: Path) -> Iterator[Server]:
    with run_server() as server:
        server.routes = {CONFIG: config(), TABLE: loaded(trips)}
        yield server


def logins(server: Server) -> list[str | None]:
    return [r.headers.get("authorization") for r in server.requests if r.path != TOKENS]


def test_loading_takes_two_requests(calve: Calve, rest: Server) -> None:
    rows = calve.scan("db.trips", rest.option, "--set=warehouse=s3://a b", "--set=header.X-Own=1")
    assert ids_of(rows) == LIVE_IDS
    assert [r.target for r in rest.requests] == [f"{CONFIG}?warehouse=s3%3A%2F%2Fa%20b", TABLE]
    assert rest.requests[1].headers["x-iceberg-access-delegation"] == "vended-credentials"
    assert rest.requests[1].headers["x-own"] == "1"


@pytest.mark.parametrize(
    ("prefix", "sent"),
    [
        ("catalogs/main", "catalogs/main"),
        ("/projects/1/catalogs/a/", "projects/1/catalogs/a"),
        ("arn%3Aaws%3As3tables%3Abucket%2Fb", "arn%3Aaws%3As3tables%3Abucket%2Fb"),
        ("catalogs/1:s3tablescatalog/b", "catalogs/1:s3tablescatalog/b"),
        ("main|my lake 100%", "main%7Cmy%20lake%20100%25"),
    ],
)
def test_a_prefix_is_escaped_once(calve: Calve, rest: Server, prefix: str, sent: str) -> None:
    rest.routes[CONFIG] = config(overrides={"prefix": prefix})
    rest.routes[f"/v1/{sent}/namespaces/db/tables/trips"] = rest.routes.pop(TABLE)
    assert calve.count("db.trips", rest.option) == ROWS


def test_defaults_then_the_client_then_overrides(calve: Calve, rest: Server) -> None:
    with run_server() as front:
        front.routes[CONFIG] = config(
            defaults={"header.a": "default", "header.b": "default"},
            overrides={"header.c": "override", "uri": rest.url + "/"},
        )
        own = ["--set=header.b=client", "--set=header.c=client"]
        assert calve.count("db.trips", front.option, *own) == ROWS
    assert [rest.requests[0].headers[name] for name in "abc"] == ["default", "client", "override"]


@pytest.mark.parametrize(("advertised", "sent"), [(None, "%1F"), ("%2E", "%2E"), ("|", "%7C")])
def test_nested_names(calve: Calve, rest: Server, advertised: str | None, sent: str) -> None:
    rest.routes[CONFIG] = config(overrides={"namespace-separator": advertised})
    rest.routes[f"/v1/namespaces/a%20b{sent}c%2B/tables/t%2F%C3%A9"] = rest.routes[TABLE]
    assert calve.count('a b.c+."t/é"', rest.option) == ROWS


def names(*tables: str, token: str | None = None) -> dict[str, Any]:
    return {"identifiers": [{"name": name} for name in tables], "next-page-token": token}


@pytest.mark.parametrize("nested", [error(400), {"namespaces": [["a"], ["b"]]}])
def test_paged_listing_in_a_flat_catalog(calve: Calve, rest: Server, nested: object) -> None:
    first = {"namespaces": [["a"]], "next-page-token": "x+ ="}
    pages = {None: first, "x+ =": {"namespaces": [["b"]]}}
    rest.routes |= {
        "/v1/namespaces": lambda r: (
            nested if "parent" in r.query else pages[r.query.get("pageToken")]
        ),
        "/v1/namespaces/a/tables": in_turn(names("z", token="1"), names(token="2"), names("y")),
        "/v1/namespaces/b/tables": names("t"),
    }
    assert calve.text("tables", rest.option) == "a.y\na.z\nb.t\n"


def test_a_catalog_that_lists_every_descendant(calve: Calve, rest: Server) -> None:
    rest.routes["/v1/namespaces"] = {"namespaces": [["a"] * depth for depth in range(1, 7)]}
    rest.routes["*"] = names("t")
    assert len(calve.text("tables", rest.option).splitlines()) == 6
    assert len(rest.seen("/v1/namespaces")) == 7


def test_a_listing_is_whole_or_fails(calve: Calve, rest: Server) -> None:
    rest.routes["/v1/namespaces/a/tables"] = names("t", token="same")
    assert "circle" in calve.fails("tables", "a", rest.option)
    rest.routes |= {"/v1/namespaces/a/tables": names("t"), "/v1/namespaces": error(403)}
    assert "HTTP 403" in calve.fails("tables", "a", rest.option)


def test_bearer_and_basic(calve: Calve, rest: Server) -> None:
    calve.count("db.trips", rest.option, "--set=token=abc")
    (calve.folder / ".pyiceberg.yaml").write_text(
        "catalog: {default: {auth: {type: basic, basic: {username: me, password: pw}}}}"
    )
    calve.count("db.trips", rest.option)
    assert logins(rest) == ["Bearer abc"] * 2 + [f"Basic {base64.b64encode(b'me:pw').decode()}"] * 2


def tokens(**members: object) -> object:
    return in_turn(*({"access_token": f"token-{n}", **members} for n in range(1, 9)))


@pytest.mark.parametrize(
    ("settings", "form"),
    [
        ([f"credential=me:{SECRET}"], {"client_id": "me", "scope": "catalog"}),
        ([f"credential={SECRET}", "scope=session:role:R"], {"scope": "session:role:R"}),
        ([f"credential=:{SECRET}", "scope=a b"], {"client_id": "", "scope": "a b"}),
        ([f"credential={SECRET}", "audience=x"], {"scope": "catalog", "audience": "x"}),
        (["auth.type=oauth2", f"auth.oauth2.client-secret={SECRET}"], {}),
    ],
)
def test_oauth_forms(calve: Calve, rest: Server, settings: list[str], form: dict[str, str]) -> None:
    rest.routes[TOKENS] = tokens(expires_in=3600)
    assert calve.count("db.trips", rest.option, *(f"--set={s}" for s in settings)) == ROWS
    [request] = rest.seen(TOKENS)
    assert request.headers["content-type"] == "application/x-www-form-urlencoded"
    assert request.form == {"grant_type": "client_credentials", "client_secret": SECRET, **form}
    assert logins(rest) == ["Bearer token-1"] * 2


def test_a_token_is_renewed_before_it_is_refused(calve: Calve, rest: Server) -> None:
    with run_server() as issuer:
        issuer.routes["/token/"] = tokens(expires_in="0")
        settings = ["--set=credential=a:b", f"--set=oauth2-server-uri={issuer.url}/token/"]
        calve.count("db.trips", rest.option, *settings)
    assert logins(rest) == ["Bearer token-1", "Bearer token-2"]


@pytest.mark.parametrize("status", [401, 419])
def test_a_refused_token_is_renewed_once(calve: Calve, rest: Server, status: int) -> None:
    rest.routes |= {
        TOKENS: tokens(),
        TABLE: in_turn(error(status), rest.routes[TABLE], error(status)),
    }
    assert calve.count("db.trips", rest.option, "--set=credential=a:b") == ROWS
    assert logins(rest) == ["Bearer token-1", "Bearer token-1", "Bearer token-2"]
    assert f"HTTP {status}" in calve.fails("count", "db.trips", rest.option, "--set=credential=a:b")
    assert len(rest.seen(TOKENS)) == 4


@pytest.mark.parametrize("failing", [TOKENS, CONFIG, TABLE])
def test_a_server_that_echoes_leaks_nothing(calve: Calve, rest: Server, failing: str) -> None:
    def echo(request: Request) -> Reply:
        return error(400, f"echo {request.headers.get('authorization')} {request.body!r} {SECRET}")

    rest.routes |= {TOKENS: tokens(), failing: echo}
    message = calve.fails("count", "db.trips", rest.option, f"--set=credential=me:{SECRET}")
    assert f"{rest.url}{failing}: HTTP 400 SomeException: echo" in message
    assert "hunter2" not in message
    assert "token-1" not in message


def test_sigv4(calve: Calve, rest: Server) -> None:
    rest.routes[CONFIG] = config(overrides={"prefix": "arn%3Aaws%3Ab%2Fc"})
    path = "/v1/arn%3Aaws%3Ab%2Fc/namespaces/a%1Fb%20c/tables/t"
    rest.routes[path] = in_turn(rest.routes[TABLE], Reply(403, b"<html>Forbidden</html>"))
    settings = {
        "uri": rest.url,
        "warehouse": "arn:aws:b/c",
        "rest.sigv4-enabled": "True",
        "rest.signing-name": "s3tables",
        "rest.signing-region": "eu-north-1",
        "client.access-key-id": "key",
        "client.secret-access-key": SECRET,
        "client.session-token": "session",
    }
    arguments = ["a.b c.t", *(f"--set={key}={value}" for key, value in settings.items())]
    assert calve.count(*arguments) == ROWS
    for request in rest.requests:
        assert signer(request, SECRET) == ["key", "eu-north-1", "s3tables"]
        assert request.headers["x-amz-security-token"] == "session"
        assert request.headers["x-amz-content-sha256"] == hashlib.sha256(b"").hexdigest()
    message = calve.fails("count", *arguments)
    for words in (rest.url + path, "HTTP 403 <html>Forbidden", "s3tables", "eu-north-1"):
        assert words in message


def test_transient_failures_are_retried(calve: Calve, rest: Server) -> None:
    rest.routes[TABLE] = in_turn(error(503), error(429), rest.routes[TABLE], error(500, "down"))
    assert calve.count("db.trips", rest.option) == ROWS
    assert "down" in calve.fails(
        "count", "db.trips", rest.option, "--set=rest.client.max-retries=1"
    )
    assert len(rest.seen(TABLE)) == 5


@pytest.mark.parametrize(
    ("routes", "words"),
    [
        ({TABLE: error(404)}, "calve tables"),
        ({TABLE: error(404), "/v1/namespaces/db/views/trips": {}}, "db.trips is a view"),
        ({TABLE: error(403, "has a policy")}, "masking or row policy"),
        ({TABLE: b"<html>"}, "not valid JSON"),
        ({TABLE: {"metadata": {}}}, "$.metadata"),
        ({CONFIG: error(404)}, "ends before /v1"),
        ({CONFIG: error(401)}, "had no login"),
        ({CONFIG: config(overrides={"rest.auth.type": "custom"})}, "'custom' is not supported"),
        ({CONFIG: config(defaults={"scan-planning-mode": "server"})}, "no endpoint for planning"),
    ],
)
def test_failures(calve: Calve, rest: Server, routes: dict[str, Any], words: str) -> None:
    rest.routes |= routes
    assert words in calve.fails("count", "db.trips", rest.option)


def test_a_snapshot_whose_key_the_table_lacks_is_refused(calve: Calve, rest: Server) -> None:
    rest.routes[TABLE]["metadata"]["snapshots"][-1]["key-id"] = "k"
    assert "encrypted" in calve.fails("count", "db.trips", rest.option)


def test_a_worker_whose_catalog_has_another_table(calve: Calve, rest: Server) -> None:
    tasks = calve.run("plan", "db.trips", rest.option).stdout
    other = json.loads(tasks.splitlines()[0])
    other["calve"]["context"]["catalog"]["table"] = "db.other"
    mixed = tasks + json.dumps(other).encode()
    assert "different tables" in calve.fails("run", rest.option, stdin=mixed)
    rest.routes[TABLE]["metadata"]["table-uuid"] = "00000000-0000-4000-8000-000000000000"
    assert "not the table that was planned" in calve.fails("run", rest.option, stdin=tasks)


def test_tls_is_verified_and_never_given_up(
    calve: Calve, trips: Path, certificate: Certificate
) -> None:
    with run_server(certificate) as rest:
        rest.routes = {CONFIG: config(), TABLE: loaded(trips)}
        assert "certificate" in calve.fails("count", "db.trips", rest.option)
        trusting = (rest.option, f"--set=ssl.cabundle={certificate.public}")
        assert calve.count("db.trips", *trusting) == ROWS
        rest.routes[CONFIG] = config(overrides={"uri": rest.url.replace("https", "http")})
        assert "https" in calve.fails("count", "db.trips", *trusting)
        assert len(rest.seen(TABLE)) == 1
        with run_server() as plain:
            rest.routes[TOKENS] = plain.routes[TOKENS] = tokens()
            rest.routes[CONFIG] = config(overrides={"oauth2-server-uri": plain.url + TOKENS})
            message = calve.fails("count", "db.trips", *trusting, f"--set=credential={SECRET}")
        assert "oauth2-server-uri from https" in message
        assert plain.requests == []


def test_sql_loads_a_table_again_for_each_statement(
    calve: Calve, rest: Server, trips: Path
) -> None:
    metadata = loaded(trips)["metadata"]
    emptied = metadata | {"current-snapshot-id": -1, "refs": {}}
    rest.routes[TABLE] = in_turn({"metadata": metadata}, {"metadata": emptied})
    script = "SELECT count(*) AS n FROM db.trips;" * 2
    assert calve.text("sql", script, rest.option) == f"n\n{ROWS}\nn\n0\n"


def test_sql_keeps_a_quoted_dot_inside_its_name(calve: Calve, rest: Server, trips: Path) -> None:
    rest.routes["/v1/namespaces/db/tables/v1.2"] = loaded(trips)
    assert calve.text("sql", 'SELECT count(*) AS n FROM db."v1.2"', rest.option) == f"n\n{ROWS}\n"
