"""The same table on MinIO over TLS, on Azurite and on a GCS emulator, with each kind of key."""

import base64
import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from tests.e2e.support.emulators import ACCOUNT, AZURE_HOST, BUCKET, run_azurite, run_gcs
from tests.e2e.support.minio import run_minio
from tests.e2e.support.rows import assert_same_rows
from tests.e2e.support.servers import Reply, find_program
from tests.e2e.support.stub import relay_to, run_stub
from tools.tables.crafted import CraftedTable

# MinIO refuses a double slash.
S3_NAMES = ["t=12%3A30", "a%20b", "a+b", "a b", "#1", "what?", "50%", "é漢🧊", "k=v&w"]
NAMES = [*S3_NAMES, "a//b"]
FOLDER = "my table+50%é"
AZURE_ROOT = f"abfss://{BUCKET}@{AZURE_HOST}"
SECRET = "notTheRightValue"


@dataclass(frozen=True)
class Stored:
    uri: str
    rows: pa.Table
    settings: dict[str, str]
    """All that it takes to read it, but for credentials."""
    credentials: dict[str, str]

    def arguments(self, credentials: dict[str, str] | None = None) -> list[str]:
        chosen = self.settings | (self.credentials if credentials is None else credentials)
        return [self.uri, *(f"--set={key}={value}" for key, value in chosen.items())]


def upload(folder: Path, root: str, put: Callable[[str, bytes], None], names: list[str]):
    """A table with no version hint, so that it is listed, and a data file under each name."""
    table = CraftedTable(folder, Schema(NestedField(1, "id", LongType())))
    files = []
    for number, name in enumerate(names):
        file = table.write_data(pa.table({"id": [number]}))
        key = f"elsewhere/{name}/{name}.parquet"
        put(key, Path(file["file_path"].removeprefix("file://")).read_bytes())
        files.append(file | {"file_path": f"{root}/{key}"})
    # A wrong size makes the reader find the footer by the true one.
    files[0]["file_size_in_bytes"] += 3_000_000
    table.commit(files)
    for path in (folder / "metadata").iterdir():
        if path.name != "version-hint.text":
            put(f"{FOLDER}/metadata/{path.name}", path.read_bytes())
        path.unlink()
    return f"{root}/{FOLDER}", pa.table({"id": range(len(names))})


@pytest.fixture(scope="module")
def on_s3(tmp_path_factory, certificate):
    with run_minio(tmp_path_factory.mktemp("minio"), certificate) as server:
        bucket, files = server.new_bucket(), server.filesystem()

        def put(key, content):
            with files.open_output_stream(f"{bucket}/{key}") as stream:
                stream.write(content)

        table = upload(tmp_path_factory.mktemp("table"), f"s3a://{bucket}", put, S3_NAMES)
        settings = {"s3.endpoint": server.endpoint, "s3.ca-bundle": certificate.public}
        yield Stored(*table, settings, server.properties)


@pytest.fixture(scope="module")
def azurite(tmp_path_factory, certificate):
    with run_azurite(tmp_path_factory.mktemp("azurite"), certificate) as server:
        yield server


@pytest.fixture(scope="module")
def on_azure(tmp_path_factory, azurite, certificate):
    table = upload(tmp_path_factory.mktemp("table"), AZURE_ROOT, azurite.put, NAMES)
    settings = {
        f"adls.connection-string.{ACCOUNT}": azurite.endpoint,
        "adls.ca-bundle": certificate.public,
    }
    return Stored(*table, settings, {"adls.account-name": ACCOUNT, "adls.account-key": azurite.key})


@pytest.fixture(scope="module")
def on_gcs(tmp_path_factory):
    with run_gcs(tmp_path_factory.mktemp("gcs")) as server:
        table = upload(tmp_path_factory.mktemp("table"), f"gs://{BUCKET}", server.put, NAMES)
        # The emulator serves one request at a time.
        settings = {"gcs.service.host": server.endpoint, "gcs.max-connections": "2"}
        yield Stored(*table, settings, {"gcs.no-auth": "true"})


ON_S3 = pytest.param("on_s3", marks=pytest.mark.minio)
ON_AZURE = pytest.param("on_azure", marks=pytest.mark.azurite)


@pytest.fixture(params=[ON_S3, ON_AZURE, "on_gcs"])
def stored(request):
    return request.getfixturevalue(request.param)


def test_keys_are_literal(calve, stored):
    assert_same_rows(calve.scan(*stored.arguments()), stored.rows)


def test_a_missing_object_is_named(calve, stored):
    uri = f"{stored.uri}/metadata/v9.metadata.json"
    assert uri in calve.fails("scan", uri, *stored.arguments()[1:])


@pytest.mark.parametrize("stored", [ON_S3, ON_AZURE], indirect=True)
def test_tls_is_verified(calve, stored, certificate):
    arguments = [argument for argument in stored.arguments() if "ca-bundle" not in argument]
    message = calve.fails("scan", *arguments)
    assert stored.uri in message
    assert ".ca-bundle" in message
    trusting = calve.with_env(SSL_CERT_FILE=str(certificate.public))
    assert_same_rows(trusting.scan(*arguments), stored.rows)


@pytest.mark.minio
def test_tls_through_a_proxy(calve, on_s3):
    with run_stub(relay_to(on_s3.settings["s3.endpoint"])) as proxy:
        assert_same_rows(calve.with_env(HTTPS_PROXY=proxy.url).scan(*on_s3.arguments()), on_s3.rows)
    assert {request.method for request in proxy.requests} == {"CONNECT"}


def as_json(headers=None, **members):
    return Reply(200, members, headers or {})


@pytest.mark.parametrize(
    "root",
    [
        f"abfs://{BUCKET}@{AZURE_HOST}",
        f"wasb://{BUCKET}@{ACCOUNT}.blob.core.windows.net",
        f"wasbs://{BUCKET}@{ACCOUNT}.blob.core.windows.net",
        f"abfss://{BUCKET}",
    ],
)
def test_azure_locations(calve, on_azure, root):
    assert_same_rows(calve.scan(f"{root}/{FOLDER}", *on_azure.arguments()[1:]), on_azure.rows)


def test_azure_credentials_in_properties(calve, azurite, on_azure):
    java = "adls.auth.shared-key.account"
    for credentials in (
        {f"{java}.name": ACCOUNT, f"{java}.key": azurite.key},
        {f"adls.sas-token.{AZURE_HOST}": azurite.sas(), "adls.sas-token.other": SECRET},
        {"adls.sas-token": f"?{azurite.sas()}"},
        {"adls.token": azurite.bearer_token()},
    ):
        assert_same_rows(calve.scan(*on_azure.arguments(credentials)), on_azure.rows)


def test_an_azure_connection_string_is_enough(calve, azurite, on_azure, certificate):
    text = f"AccountName={ACCOUNT};AccountKey={azurite.key};BlobEndpoint={azurite.endpoint};"
    trusting = calve.with_env(SSL_CERT_FILE=str(certificate.public))
    by_property = trusting.scan(on_azure.uri, f"--set=adls.connection-string={text}")
    assert_same_rows(by_property, on_azure.rows)
    by_variable = trusting.with_env(AZURE_STORAGE_CONNECTION_STRING=text).scan(on_azure.uri)
    assert_same_rows(by_variable, on_azure.rows)


def test_wrong_azure_credentials_name_the_object_and_no_secret(calve, azurite, on_azure):
    expired = azurite.sas(expiry="2020-01-01T00:00:00Z")
    for key, value in {
        "adls.account-key": SECRET,
        "adls.sas-token": expired,
        "adls.token": SECRET,
        "adls.anon": "true",
    }.items():
        message = calve.fails("scan", *on_azure.arguments({key: value}))
        assert on_azure.uri in message
        assert "credentials" in message
        assert key in message
        assert value.rpartition("sig=")[2] not in message


def test_an_azure_service_principal(calve, azurite, on_azure):
    def issue(request):
        if request.form["client_secret"] == "right":
            return as_json(access_token=azurite.bearer_token(), expires_in=3599)
        refusal = {"error": "invalid_client", "error_description": request.body.decode()}
        return Reply(401, refusal)

    def arguments(secret):
        principal = {"adls.tenant-id": "t", "adls.client-id": "c", "adls.client-secret": secret}
        return on_azure.arguments(principal)

    with run_stub(issue) as entra:
        signed_in = calve.with_env(AZURE_AUTHORITY_HOST=entra.url)
        assert_same_rows(signed_in.scan(*arguments("right")), on_azure.rows)
        assert [request.target for request in entra.requests] == ["/t/oauth2/v2.0/token"]
        message = signed_in.fails("scan", *arguments(SECRET))
    assert "invalid_client" in message
    assert SECRET not in message


def test_azures_default_chain_finds_a_managed_identity(calve, azurite, on_azure):
    with run_stub(lambda _: as_json(access_token=azurite.bearer_token(), expires_in=3599)) as host:
        managed = calve.with_env(IDENTITY_ENDPOINT=host.url, AZURE_TOKEN_CREDENTIALS="prod")
        assert_same_rows(managed.scan(*on_azure.arguments({})), on_azure.rows)
    assert len(host.requests) == 1


@pytest.fixture
def google_tokens(on_gcs):
    """Scans through a front, as the emulator checks no token. Gives those that were sent."""

    def scan(calve, credentials=None):
        with run_stub(relay_to(on_gcs.settings["gcs.service.host"])) as front:
            arguments = on_gcs.arguments({"gcs.service.host": front.url} | (credentials or {}))
            assert_same_rows(calve.scan(*arguments), on_gcs.rows)
        return {request.headers.get("authorization") for request in front.requests}

    return scan


@pytest.fixture
def google():
    """Google's token services. A token is named after the path that gave it."""

    def issue(request):
        token = request.target.rsplit("/", 1)[1]
        if token == "impersonated":
            return as_json(accessToken=token, expireTime="2100-01-01T00:00:00Z")
        return as_json({"Metadata-Flavor": "Google"}, access_token=token, expires_in=3599)

    with run_stub(issue) as stub:
        yield stub


def with_google_file(calve, **members):
    path = calve.folder / "google.json"
    path.write_text(json.dumps(members))
    return calve.with_env(GOOGLE_APPLICATION_CREDENTIALS=str(path))


def test_a_gcs_token_or_none(calve, google_tokens):
    assert google_tokens(calve, {"gcs.oauth2.token": "given"}) == {"Bearer given"}
    assert google_tokens(calve) == {None}


def test_the_gcs_emulator_variable(calve, on_gcs):
    host = on_gcs.settings["gcs.service.host"].removeprefix("http://")
    uri = on_gcs.uri.replace("gs://", "gcs://")
    rows = calve.with_env(STORAGE_EMULATOR_HOST=host).scan(uri, "--set=gcs.max-connections=2")
    assert_same_rows(rows, on_gcs.rows)


def test_a_google_machines_own_account(calve, google_tokens, google):
    machine = calve.with_env(GCE_METADATA_HOST=google.url.removeprefix("http://"))
    assert google_tokens(machine) == {"Bearer token"}
    assert [request.headers["metadata-flavor"] for request in google.requests] == ["Google"]


def test_a_gcloud_login_and_impersonation(calve, google_tokens, google):
    grant = {"client_id": "i", "client_secret": "s", "refresh_token": "r/+"}
    user = {"type": "authorized_user", "token_uri": f"{google.url}/user", **grant}
    path = calve.folder / ".config/gcloud/application_default_credentials.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(user))
    assert google_tokens(calve) == {"Bearer user"}
    assert [request.form for request in google.requests] == [
        grant | {"grant_type": "refresh_token"}
    ]

    impersonating = with_google_file(
        calve,
        type="impersonated_service_account",
        source_credentials=user,
        service_account_impersonation_url=f"{google.url}/impersonated",
    )
    assert google_tokens(impersonating) == {"Bearer impersonated"}
    assert google.requests[-1].headers["authorization"] == "Bearer user"


def test_a_google_service_account_signs_its_request(calve, google_tokens, google, certificate):
    account = with_google_file(
        calve,
        type="service_account",
        client_email="reader@example.invalid",
        private_key=certificate.private.read_text(),
        token_uri=f"{google.url}/service",
    )
    assert google_tokens(account) == {"Bearer service"}
    [request] = google.requests
    signed, _, signature = request.form["assertion"].rpartition(".")
    claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
    assert (claims["iss"], claims["aud"]) == ("reader@example.invalid", f"{google.url}/service")
    sign = [find_program("openssl"), "dgst", "-sha256", "-sign", certificate.private]
    expected = subprocess.run(sign, input=signed.encode(), capture_output=True, check=True).stdout
    assert base64.urlsafe_b64decode(signature + "==") == expected


def test_a_google_external_account(calve, google_tokens, google):
    (calve.folder / "proof").write_text("from-the-cluster\n")
    account = with_google_file(
        calve,
        type="external_account",
        audience="pool",
        subject_token_type="jwt",
        token_url=f"{google.url}/external",
        credential_source={"file": "proof"},
    )
    assert google_tokens(account) == {"Bearer external"}
    assert google.requests[0].form["subject_token"] == "from-the-cluster"


def test_bad_google_credentials_are_an_error_not_anonymous(calve, on_gcs, closed_endpoint):
    missing = calve.with_env(GOOGLE_APPLICATION_CREDENTIALS="absent.json")
    assert "absent.json: no such file" in missing.fails("scan", *on_gcs.arguments({}))
    account = {"client_email": "e", "private_key": SECRET, "token_uri": closed_endpoint}
    for kind, cause in {"service_account": "not in PEM form", "new": "not supported"}.items():
        bad = with_google_file(calve, type=kind, **account)
        message = bad.fails("scan", *on_gcs.arguments({}))
        assert "google.json" in message
        assert cause in message
        assert SECRET not in message
