"""Which of AWS's hosts calve asks, and how it signs, against botocore."""

import base64
import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import boto3
import pyarrow as pa
import pytest

from tests.e2e.support.aws import as_aws, botocores, check_s3_signature, scope_of
from tests.e2e.support.minio import run_minio
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import run_stub, serve_file

KEY = "a b/day=1%2F+é/v1.metadata.json"
ARN = "arn:aws:s3:eu-west-1:123456789012:accesspoint/readers"
OUTPOST = "arn:aws:s3-outposts:us-west-2:123456789012:outpost/op-01234567890123456/accesspoint/r"
EXPRESS = "lake--usw2-az1--x-s3"
FIPS, DUAL = {"use_fips_endpoint": True}, {"use_dualstack_endpoint": True}
SESSION = b"""<CreateSessionResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/"><Credentials>
<SessionToken>ticket</SessionToken><SecretAccessKey>hidden</SecretAccessKey>
<AccessKeyId>brief</AccessKeyId><Expiration>2000-01-01T00:00:00Z</Expiration>
</Credentials></CreateSessionResult>"""


def options(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


def variables(config):
    return {f"AWS_{key.upper()}": "true" for key, value in config.items() if value is True}


def s3_error(status, code, headers=None):
    return Reply(status, f"<Error><Code>{code}</Code></Error>".encode(), headers or {})


def absent(request):
    return Reply(200, SESSION) if "session" in request.query else s3_error(404, "NoSuchKey")


def url_of(request):
    return f"https://{request.headers['host']}{request.target}"


@pytest.mark.parametrize(
    ("bucket", "region", "settings", "config"),
    [
        ("lake", "eu-west-1", {}, {}),
        ("la.ke", "us-east-1", {}, {}),
        ("lake", "cn-north-1", {}, {}),
        ("lake", "us-gov-west-1", {}, {}),
        ("lake", "eusc-de-east-1", {}, {}),
        ("lake", "us-iso-east-1", {}, {}),
        ("lake", "eu-isoe-west-1", {}, {}),
        ("lake", "us-east-2", {}, FIPS),
        ("lake", "us-gov-west-1", {}, FIPS | DUAL),
        ("la.ke", "cn-north-1", {}, DUAL),
        (
            "lake",
            "us-east-2",
            {"s3.path-style-access": True},
            DUAL | {"s3": {"addressing_style": "path"}},
        ),
        (
            "lake",
            "us-east-2",
            {"s3.acceleration-enabled": True},
            {"s3": {"use_accelerate_endpoint": True}},
        ),
        ("lake", "us-east-2", {"s3.access-points.lake": ARN}, {}),
        ("lake", "us-east-2", {"s3.access-points.lake": ARN}, DUAL),
        ("lake", "us-east-2", {"s3.access-points.lake": "readers-abc-s3alias"}, {}),
        ("lake", "us-east-2", {"s3.access-points.other": ARN}, {}),
        ("lake", "us-west-2", {"s3.access-points.lake": OUTPOST}, {}),
        (EXPRESS, "us-west-2", {}, {}),
        (EXPRESS, "us-west-2", {}, FIPS),
    ],
)
def test_a_bucket_is_where_botocore_looks(calve, bucket, region, settings, config):
    target = settings.get(f"s3.access-points.{bucket}", bucket)
    theirs = botocores("s3", region, "get_object", config, Bucket=target, Key=KEY)
    with as_aws(calve, [urlsplit(theirs.url).hostname], absent) as (proxied, requests):
        program = proxied.with_env(AWS_REGION=region, **variables(config))
        assert "NoSuchKey" in program.fails("count", f"s3://{bucket}/{KEY}", *options(settings))
    assert url_of(requests[0]).removesuffix("=") == theirs.url
    assert check_s3_signature(requests[0]) == scope_of(theirs.headers["Authorization"])


@pytest.mark.parametrize(
    ("region", "config"),
    [
        ("eu-west-1", {}),
        ("cn-north-1", DUAL),
        ("eusc-de-east-1", {}),
        ("us-isob-east-1", {}),
        ("us-gov-west-1", FIPS),
        ("us-east-2", FIPS | DUAL),
    ],
)
def test_glue_and_sts_are_where_botocore_looks(calve, region, config):
    glue = urlsplit(botocores("glue", region, "get_databases", config).url).hostname
    sts = urlsplit(botocores("sts", region, "get_caller_identity", config).url).hostname
    # In the profile this time.
    lines = "".join(f"{key} = true\n" for key in config)
    (calve.folder / "config").write_text(f"[default]\n{lines}")
    with as_aws(calve, [glue, sts], lambda _: Reply(400, {})) as (proxied, requests):
        program = proxied.with_env(AWS_CONFIG_FILE="config")
        settings = {"type": "glue", "glue.region": region}
        program.fails("tables", *options(settings))
        program.fails("tables", *options(settings | {"glue.role-arn": "arn:aws:iam::1:role/r"}))
    assert [request.headers["host"] for request in requests] == [glue, sts]


@dataclass(frozen=True)
class Lake:
    """A table of three rows, to be served as a bucket."""

    folder: Path
    metadata: str

    def arguments(self, bucket):
        return [self.metadata, f"--relocate={self.folder}={bucket}"]

    def serve(self, request):
        return serve_file(replace(request, target="/lake" + request.target), self.folder)


@pytest.fixture
def lake(catalog):
    rows = pa.table({"id": [1, 2, 3]})
    table = catalog.create_table("db.t", rows.schema)
    table.append(rows)
    return Lake(Path(table.location().removeprefix("file://")), table.metadata_location)


def test_a_directory_bucket_is_read_in_one_session(calve, lake):
    def script(request):
        return Reply(200, SESSION) if "session" in request.query else lake.serve(request)

    host = f"{EXPRESS}.s3express-usw2-az1.us-west-2.amazonaws.com"
    with as_aws(calve, [host], script) as (proxied, requests):
        program = proxied.with_env(AWS_REGION="us-west-2", AWS_SESSION_TOKEN="mine")
        assert program.scan(*lake.arguments(f"s3://{EXPRESS}"))["id"].to_pylist() == [1, 2, 3]
        opening, *reads = requests
        assert opening.headers["x-amz-security-token"] == "mine"
        assert len(reads) >= 4
        for read in reads:
            assert check_s3_signature(read, "hidden") == ("brief", "us-west-2", "s3express")
            assert read.headers["x-amz-s3session-token"] == "ticket"
            assert "x-amz-security-token" not in read.headers


def test_an_expired_session_is_opened_again(calve):
    answers = [Reply(200, SESSION), s3_error(400, "ExpiredToken")]
    answers += [Reply(200, SESSION), s3_error(404, "NoSuchKey"), s3_error(403, "AccessDenied")]
    host = f"{EXPRESS}.s3express-usw2-az1.us-west-2.amazonaws.com"
    with as_aws(calve, [host], lambda _: answers.pop(0)) as (program, requests):
        arguments = ["count", f"s3://{EXPRESS}/{KEY}", "--set=s3.region=us-west-2"]
        assert "NoSuchKey" in program.fails(*arguments)
        assert "s3express:CreateSession" in program.fails(*arguments)
    assert unquote(requests[3].path) == f"/{KEY}"
    check_s3_signature(requests[3], "hidden")


def test_requester_pays(calve, lake):
    def script(request):
        check_s3_signature(request)
        pays = request.headers.get("x-amz-request-payer") == "requester"
        return lake.serve(request) if pays else s3_error(403, "AccessDenied")

    with as_aws(calve, ["lake.s3.us-east-1.amazonaws.com"], script) as (program, _):
        arguments = lake.arguments("s3://lake")
        assert "s3.requester-pays=true" in program.fails("scan", *arguments)
        assert program.scan(*arguments, "--set=s3.requester-pays=true").num_rows == 3


@pytest.mark.parametrize("status", [200, 400, 403])
def test_a_bucket_in_a_region_that_is_opt_in(calve, lake, status):
    near, far = (f"lake.s3.{region}.amazonaws.com" for region in ("us-east-1", "af-south-1"))

    def script(request):
        if request.method == "HEAD":
            return Reply(status, b"", {"x-amz-bucket-region": "af-south-1"})
        if request.headers["host"] == far:
            return lake.serve(request)
        return s3_error(400, "IllegalLocationConstraintException")

    with as_aws(calve, [near, far], script) as (program, requests):
        assert program.scan(*lake.arguments("s3://lake")).num_rows == 3
    asked = [(request.method, check_s3_signature(request)[1]) for request in requests]
    assert asked[:2] == [("GET", "us-east-1"), ("HEAD", "us-east-1")]
    assert set(asked[2:]) == {("GET", "af-south-1")}


def test_a_bucket_that_nobody_can_place(calve):
    def script(request):
        return Reply(400) if request.method == "HEAD" else s3_error(301, "PermanentRedirect")

    with as_aws(calve, ["lake.s3.us-east-1.amazonaws.com"], script) as (program, requests):
        assert "PermanentRedirect" in program.fails("count", f"s3://lake/{KEY}")
    assert len(requests) == 2


def catalog_of(table_config):
    """Glue's API and a REST catalog in one, whose table's metadata is in a bucket."""
    location = f"s3://lake/{KEY}"

    def script(request):
        if request.method == "POST":
            parameters = {"table_type": "ICEBERG", "metadata_location": location}
            return Reply(200, {"Table": {"Parameters": parameters}})
        if "/v1/" not in request.path:
            return absent(request)
        loaded = {"metadata-location": location, "config": table_config}
        return Reply(200, {} if request.path.endswith("/config") else loaded)

    return script


@pytest.mark.parametrize(
    ("host", "settings", "region"),
    [
        ("glue.us-gov-west-1.amazonaws.com", {"glue.region": "us-gov-west-1"}, "us-gov-west-1"),
        ("glue.eu-west-1.amazonaws.com", {"glue.profile-name": "p"}, "eu-west-1"),
        ("glue.eu-west-1.amazonaws.com", {"glue.region": "eu-west-1", "s3.region": "r"}, "r"),
        ("vpce-1.glue.eu-west-2.vpce.amazonaws.com", {"glue.endpoint": "https://{}"}, "eu-west-2"),
        ("s3tables.eu-west-3.amazonaws.com", {"uri": "https://{}/iceberg"}, "eu-west-3"),
        ("glue-fips.us-west-1.api.aws", {"uri": "https://{}/iceberg"}, "us-west-1"),
    ],
)
def test_the_store_is_in_the_catalogs_region(calve, host, settings, region):
    keys = "aws_access_key_id=unused\naws_secret_access_key=unused"
    (calve.folder / "config").write_text(f"[profile p]\nregion=eu-west-1\n{keys}\n")
    settings = {key: value.format(host) for key, value in settings.items()}
    settings |= {"rest.sigv4-enabled": True} if "uri" in settings else {"type": "glue"}
    bucket = f"lake.s3.{region}.amazonaws.com"
    with as_aws(calve, [host, bucket], catalog_of({})) as (proxied, requests):
        other = None if "glue.profile-name" in settings else "us-east-1"
        program = proxied.with_env(AWS_CONFIG_FILE="config", AWS_REGION=other)
        assert "NoSuchKey" in program.fails("count", "db.t", *options(settings))
    _, catalogs_region, service = scope_of(requests[0].headers["authorization"])
    assert f"{service}.{catalogs_region}." in host.replace("-fips", "")
    assert requests[-1].headers["host"] == bucket
    assert check_s3_signature(requests[-1])[1] == region


@pytest.mark.parametrize(
    ("table_config", "fips", "host"),
    [
        ({"client.region": "eu-west-1"}, None, "lake.s3.eu-west-1.amazonaws.com"),
        (
            {"s3.endpoint": "https://s3.us-east-2.amazonaws.com"},
            "true",
            "lake.s3-fips.us-east-2.amazonaws.com",
        ),
    ],
)
def test_what_a_table_says_of_its_store(calve, table_config, fips, host):
    with run_stub(catalog_of(table_config)) as rest, as_aws(calve, [host], absent) as (proxied, _):
        program = proxied.with_env(AWS_USE_FIPS_ENDPOINT=fips, no_proxy="127.0.0.1")
        settings = {"uri": rest.url, "s3.region": "us-east-2"}
        assert "NoSuchKey" in program.fails("count", "db.t", *options(settings))


def test_glue_takes_the_profiles_endpoint_and_the_proxy_for_aws(calve):
    (calve.folder / "config").write_text("[default]\nendpoint_url=http://glue.invalid\n")
    with run_stub(lambda _: Reply(200, {})) as proxy:
        program = calve.with_env(AWS_ENDPOINT_URL=None, AWS_CONFIG_FILE="config")
        # Were the setting ignored, the request would end at this closed port.
        program = program.with_env(all_proxy=calve.environment["AWS_ENDPOINT_URL"])
        program.run("tables", "--set=type=glue", f"--set=http-client.proxy-endpoint={proxy.url}")
    assert [request.target for request in proxy.requests] == ["http://glue.invalid/"]


def test_the_region_of_an_instance(calve):
    keys = {"Code": "Success", "AccessKeyId": "machine", "SecretAccessKey": "unused", "Token": "t"}
    pages = {
        "/latest/api/token": b"token",
        "/latest/meta-data/placement/availability-zone": b"ap-south-1b",
        "/latest/meta-data/iam/security-credentials": b"role",
        "/latest/meta-data/iam/security-credentials/role": json.dumps(keys).encode(),
    }
    with (
        run_stub(lambda request: Reply(200, pages[request.path.rstrip("/")])) as machine,
        as_aws(calve, ["lake.s3.ap-south-1.amazonaws.com"], absent) as (proxied, requests),
    ):
        unset = ["REGION", "ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "EC2_METADATA_DISABLED"]
        program = proxied.with_env(
            AWS_EC2_METADATA_SERVICE_ENDPOINT=machine.url,
            no_proxy="127.0.0.1",
            **{f"AWS_{name}": None for name in unset},
        )
        assert "NoSuchKey" in program.fails("count", f"s3://lake/{KEY}")
    assert check_s3_signature(requests[0]) == ("machine", "ap-south-1", "s3")


def test_oss(calve, lake):
    host = "oss-cn-hangzhou.aliyuncs.com"
    with as_aws(calve, [f"lake.{host}"], lake.serve) as (program, requests):
        arguments = lake.arguments("oss://lake")
        assert "s3.endpoint" in program.fails("scan", *arguments)
        assert not requests
        assert program.scan(*arguments, f"--set=s3.endpoint={host}").num_rows == 3


SECRET = base64.b64encode(bytes(range(32))).decode()
SSE = {"s3.sse.type": "custom", "s3.sse.key": SECRET}


def cached_files(calve):
    return filter(Path.is_file, (calve.folder / "cache").rglob("*"))


@pytest.mark.minio
def test_a_customers_key(calve, lake, certificate, tmp_path):
    rows, folder = pa.table({"id": [1, 2, 3]}), lake.folder
    with run_minio(tmp_path, certificate) as minio:
        bucket = minio.new_bucket()
        client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=minio.endpoint,
            verify=str(certificate.public),
            aws_access_key_id=minio.access_key,
            aws_secret_access_key=minio.secret_key,
        )
        for file in filter(Path.is_file, folder.rglob("*")):
            client.put_object(
                Bucket=bucket,
                Key=str(file.relative_to(folder)),
                Body=file.read_bytes(),
                SSECustomerAlgorithm="AES256",
                SSECustomerKey=bytes(range(32)),
            )
        # By its folder, which takes a listing too.
        scan = [f"s3://{bucket}", *minio.options, f"--set=s3.ca-bundle={certificate.public}"]
        assert calve.scan(*scan, *options(SSE), "--cache-dir=cache") == rows
        assert not any(b"PAR1" in file.read_bytes() for file in cached_files(calve))
        md5 = base64.b64encode(hashlib.md5(bytes(range(32))).digest()).decode()
        assert calve.scan(*scan, *options(SSE | {"s3.sse.md5": md5})) == rows
        assert "s3.sse.key" in calve.fails("scan", *scan)
        calve.fails("scan", *scan, *options(SSE | {"s3.sse.key": "A" * 43 + "="}))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"s3.sse.type": "rot13"}, "s3.sse.type"),
        ({"s3.sse.type": "custom"}, "32 bytes"),
        (SSE | {"s3.sse.md5": "AAAA"}, "not the MD5"),
        (SSE | {"s3.endpoint": "http://127.0.0.1:1"}, "only over https"),
        ({"s3.access-grants.enabled": True}, "Access Grants"),
        ({"s3.access-points.lake": "evil.example/"}, "ARN or alias"),
        ({"s3.access-points.lake": "arn:aws:s3::123456789012:accesspoint/m.mrap"}, "Multi-Region"),
        ({"s3.access-points.lake": ARN, "s3.use-arn-region-enabled": False}, "region from ARN"),
        ({"client.credentials-provider": "com.example.Vault"}, "Java class Vault"),
        (
            {"client.factory": "aws.LakeFormationAwsClientFactory"},
            "client.factory",
        ),
        ({"type": "glue", "glue.lakeformation-enabled": True}, "glue.lakeformation-enabled"),
    ],
)
def test_what_cannot_be_honoured_is_refused(calve, settings, words):
    table = "db.t" if "type" in settings else f"s3://lake/{KEY}"
    with as_aws(calve, ["lake.s3.us-east-1.amazonaws.com"], absent) as (program, requests):
        message = program.fails("count", table, *options(settings))
    assert words in message
    assert SECRET not in message
    assert not requests


@pytest.mark.parametrize(
    ("settings", "fips", "words"),
    [(SSE, None, "s3.sse.key goes only where you say"), ({}, "true", "FIPS")],
)
def test_a_catalogs_endpoint_does_not_undo_a_safeguard(calve, settings, fips, words):
    with run_stub(catalog_of({"s3.endpoint": "https://127.0.0.1:1"})) as rest:
        program = calve.with_env(AWS_USE_FIPS_ENDPOINT=fips)
        assert words in program.fails("count", "db.t", f"--set=uri={rest.url}", *options(settings))


@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_signer_sees_a_customers_key_only_if_trusted(calve, closed_endpoint, is_trusted):
    catalog = catalog_of({"s3.remote-signing-enabled": "true"})
    settings = SSE | {"s3.endpoint": closed_endpoint.replace("http", "https")}
    if is_trusted:
        settings["s3.remote-signing-enabled"] = True
    with run_stub(lambda call: Reply(403, {}) if call.method == "POST" else catalog(call)) as rest:
        message = calve.fails("count", "db.t", f"--set=uri={rest.url}", *options(settings))
    assert any(SECRET.encode() in request.body for request in rest.requests) == is_trusted
    assert ("not signed" if is_trusted else "s3.remote-signing-enabled to true") in message
