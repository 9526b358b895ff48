"""The key services of the three clouds: AWS's in moto, and all as scripted servers."""

import base64
import json
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

from tests.e2e.support.avro_files import editing_json
from tests.e2e.support.encryption import (
    IDS,
    assert_no_key_in,
    run_key_service,
    unwrapping,
    write_table,
)
from tests.e2e.support.program import HANG_SECONDS
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, run_stub
from tools.tables.encrypted import EncryptedTable

GOOGLE_KEY = "projects/p/locations/eu/keyRings/r/cryptoKeys/k"
PRINCIPAL = {"adls.tenant-id": "t", "adls.client-id": "c", "adls.client-secret": "a-long-secret"}


def options(properties: dict[str, str]) -> list[str]:
    return [f"--set={key}={value}" for key, value in properties.items()]


def with_tokens(request: Request) -> Reply:
    if request.path.endswith("/token"):
        return Reply(200, {"access_token": "the-token", "expires_in": 3600})
    return unwrapping(request)


def count(calve, table: EncryptedTable, properties: dict[str, str]) -> int:
    return calve.scan(table.folder, *options(properties)).num_rows


def editing(table: EncryptedTable):
    return editing_json(str(table.folder / "metadata/v2.metadata.json"))


@pytest.fixture
def table(tmp_path: Path) -> EncryptedTable:
    return write_table(tmp_path)


@pytest.fixture
def moto() -> Iterator[str]:
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


def test_aws_in_moto(calve, moto, table):
    login = {"aws_access_key_id": "key", "aws_secret_access_key": "secret"}
    kms = boto3.client("kms", endpoint_url=moto, region_name="eu-west-1", **login)
    arn = kms.create_key()["KeyMetadata"]["Arn"]
    wrapped = kms.encrypt(KeyId=arn, Plaintext=table.root_key)["CiphertextBlob"]

    def record(blob: bytes) -> None:
        with editing(table) as metadata:
            text = base64.b64encode(blob).decode()
            metadata["encryption-keys"][0] |= {
                "encrypted-key-metadata": text,
                "encrypted-by-id": arn,
            }

    record(wrapped)
    # The key's region is not that of the settings.
    aws = {"encryption.kms-type": "aws", "kms.endpoint": moto}
    assert count(calve, table, aws) == len(IDS)
    tasks = calve.run("plan", table.folder, *options(aws)).stdout
    assert calve.arrow("run", *options(aws), stdin=tasks).num_rows == len(IDS)

    record(wrapped[:-1] + bytes([wrapped[-1] ^ 1]))
    message = calve.fails("scan", table.folder, *options(aws))
    assert arn in message
    assert "InvalidCiphertextException" in message


@pytest.mark.parametrize(
    ("properties", "signer"),
    [
        ({}, "unused/"),
        ({"s3.access-key-id": "store", "s3.secret-access-key": "s"}, "store/"),
        (
            {"s3.access-key-id": "store", "s3.secret-access-key": "s"}
            | {"client.access-key-id": "all", "client.secret-access-key": "s"},
            "all/",
        ),
    ],
)
def test_aws_is_asked_with_the_credentials_that_are_set(calve, table, properties, signer):
    java = {"encryption.kms-impl": "org.apache.iceberg.aws.AwsKeyManagementClient"}
    chosen = {"kms.encryption-algorithm-spec": "RSAES_OAEP_SHA_256", "client.region": "eu-north-1"}
    with run_stub(unwrapping) as stub:
        calve = calve.with_env(AWS_ENDPOINT_URL_KMS=stub.url)
        assert count(calve, table, java | chosen | properties) == len(IDS)
    [request] = stub.requests
    assert f"Credential={signer}" in request.headers["authorization"]
    assert "/eu-north-1/kms/aws4_request" in request.headers["authorization"]
    assert request.headers["x-amz-target"] == "TrentService.Decrypt"
    body = json.loads(request.body)
    assert (body["KeyId"], body["EncryptionAlgorithm"]) == ("master", "RSAES_OAEP_SHA_256")


def test_google_with_a_token_or_a_service_account(calve, certificate, tmp_path):
    table = write_table(tmp_path / "table", GOOGLE_KEY)
    with run_stub(with_tokens) as stub:
        google = {"encryption.kms-type": "GCP", "kms.endpoint": stub.url}
        assert count(calve, table, google | {"gcs.oauth2.token": "the-token"}) == len(IDS)
        account = {
            "type": "service_account",
            "client_email": "a@b",
            "token_uri": f"{stub.url}/token",
        }
        file = tmp_path / "account.json"
        file.write_text(json.dumps(account | {"private_key": certificate.private.read_text()}))
        calve = calve.with_env(GOOGLE_APPLICATION_CREDENTIALS=str(file))
        assert count(calve, table, google) == len(IDS)
    first, login, second = stub.requests
    claims = json.loads(base64.urlsafe_b64decode(login.form["assertion"].split(".")[1] + "=="))
    assert claims["scope"] == "https://www.googleapis.com/auth/cloudkms"
    for request in (first, second):
        assert (request.method, request.target) == ("POST", f"/v1/{GOOGLE_KEY}:decrypt")
        assert request.headers["authorization"] == "Bearer the-token"


def test_azure_with_a_service_principal(calve, table):
    with run_stub(with_tokens) as stub:
        azure = {"encryption.kms-type": "azure", "azure.keyvault.url": stub.url} | PRINCIPAL
        assert count(calve.with_env(AZURE_AUTHORITY_HOST=stub.url), table, azure) == len(IDS)
    login, request = stub.requests
    assert login.form["scope"] == "https://vault.azure.net/.default"
    assert (request.method, request.path) == ("POST", "/keys/master/unwrapkey")
    assert "api-version" in request.query
    assert request.headers["authorization"] == "Bearer the-token"
    assert json.loads(request.body)["alg"] == "RSA-OAEP-256"


@pytest.mark.parametrize(
    ("kind", "refusal", "lacking"),
    [
        ("aws", Reply(400, {"__type": "AccessDeniedException", "Message": "no"}), "kms:Decrypt"),
        ("gcp", Reply(403, {"error": {"code": 403, "message": "no"}}), "useToDecrypt"),
        ("azure", Reply(403, {"error": {"code": "Forbidden", "message": "no"}}), "unwrapKey"),
    ],
)
def test_a_forbidden_key_is_named(calve, table, kind, refusal, lacking):
    with run_stub(lambda one: with_tokens(one) if "/token" in one.path else refusal) as stub:
        properties = {"kms.endpoint": stub.url, "azure.keyvault.url": stub.url} | PRINCIPAL
        properties |= {"encryption.kms-type": kind, "gcs.oauth2.token": "the-token"}
        calve = calve.with_env(AZURE_AUTHORITY_HOST=stub.url)
        for command in ("scan", "plan", "check"):
            message = calve.fails(command, table.folder, *options(properties))
            assert "its key 'master' cannot be used" in message
            assert lacking in message


def test_a_wrong_key_is_named(calve, table):
    wrong = Reply(200, {"Plaintext": base64.b64encode(bytes(16)).decode()})
    with run_key_service(lambda _: wrong) as keys:
        message = calve.fails("scan", table.folder, *keys.options)
    assert "what the key 'master' unwraps does not decrypt" in message


def test_a_keys_timestamp_is_authenticated(calve, table):
    with editing(table) as metadata:
        metadata["encryption-keys"][0]["properties"]["KEY_TIMESTAMP"] = "1"
    with run_key_service() as keys:
        assert "encryption-keys were altered" in calve.fails("scan", table.folder, *keys.options)


def test_a_malformed_reply_is_not_quoted(calve, table):
    with run_key_service(lambda request: Reply(200, unwrapping(request).content[:-1])) as keys:
        message = calve.fails("scan", table.folder, *keys.options)
    assert "the reply has no Plaintext" in message
    assert_no_key_in(message.encode(), table)


def test_throttling_is_waited_out(calve, table):
    replies = iter([Reply(400, {"__type": "ThrottlingException"}), Reply(503)])
    with run_key_service(lambda request: next(replies, None) or unwrapping(request)) as keys:
        assert calve.scan(table.folder, *keys.options).num_rows == len(IDS)
        assert len(keys.stub.requests) == 3


def test_a_keys_id_leads_nowhere_else_in_the_service(calve, tmp_path):
    with run_stub(unwrapping) as stub:
        google = {"encryption.kms-type": "gcp", "kms.endpoint": stub.url, "gcs.oauth2.token": "t"}
        climbing = write_table(tmp_path / "a", "k/../../other")
        assert "not the name of a key" in calve.fails("scan", climbing.folder, *options(google))
        assert count(calve, write_table(tmp_path / "b", "k?x#y"), google) == len(IDS)
    assert [request.target for request in stub.requests] == ["/v1/k%3Fx%23y:decrypt"]


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({}, "set encryption.kms-type to aws, gcp or azure"),
        ({"encryption.kms-type": "vault"}, "must be aws, gcp or azure"),
        ({"encryption.kms-type": "azure"}, "set azure.keyvault.url"),
        ({"encryption.kms_type": "aws"}, "did you mean 'encryption.kms-type'"),
    ],
)
def test_settings_that_name_no_service(calve, table, properties, words):
    assert words in calve.fails("scan", table.folder, *options(properties))


def test_an_interrupt_does_not_wait_for_the_service(calve, table):
    asked, ended = threading.Event(), threading.Event()

    def stall(_: Request) -> None:
        asked.set()
        ended.wait(HANG_SECONDS)

    with run_key_service(stall) as keys, calve.start("scan", table.folder, *keys.options) as scan:
        assert asked.wait(HANG_SECONDS)
        scan.send_signal(signal.SIGINT)
        assert scan.wait() == -signal.SIGINT
        ended.set()
