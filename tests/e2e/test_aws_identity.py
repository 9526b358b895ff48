"""Profiles, roles and proxies, against MinIO and its STS."""

import json
import re
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from botocore.utils import JSONFileCache, LoginTokenLoader
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import relay_to, run_stub
from tests.e2e.support.trips import write_trips

ROLE = "arn:aws:iam::123456789012:role/reader"
ROWS = 5


@pytest.fixture
def table(s3_catalog):
    rows = pa.table({"id": range(ROWS)})
    created = s3_catalog.create_table("db.t", rows.schema)
    created.append(rows)
    return created.metadata_location


@pytest.fixture
def front(minio):
    """MinIO, with a record of the requests."""
    with run_stub(relay_to(minio.endpoint)) as stub:
        yield stub


@pytest.fixture
def keyless(calve, front):
    return calve.with_env(
        AWS_ENDPOINT_URL=front.url, AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None
    )


def key_of(request):
    return re.search("Credential=([^/]+)", request.headers["authorization"])[1]


def assumed(front, minio):
    """The requests to STS. Asserts that objects were read with other keys than the root's."""
    reads = [request for request in front.requests if request.method == "GET"]
    assert reads
    assert all("x-amz-security-token" in request.headers for request in reads)
    assert minio.access_key not in map(key_of, reads)
    return [request for request in front.requests if request.method == "POST"]


def write_aws_files(calve, minio, config):
    folder = calve.folder / ".aws"
    folder.mkdir()
    (folder / "config").write_text(config)
    (folder / "credentials").write_text(
        f"[root]\naws_access_key_id={minio.access_key}\naws_secret_access_key={minio.secret_key}\n"
        "[default]\naws_access_key_id=wrong\naws_secret_access_key=wrong\n"
    )


@pytest.mark.parametrize(
    ("settings", "fields"),
    [
        ({"s3.role-arn": ROLE}, {"RoleSessionName": "calve"}),
        ({"client.role-arn": ROLE, "client.role-session-name": "me"}, {"RoleSessionName": "me"}),
        (
            {
                "client.assume-role.arn": ROLE,
                "client.assume-role.external-id": "a b&c",
                "client.assume-role.timeout-sec": "900",
                "client.assume-role.tags.team": "data",
            },
            {"ExternalId": "a b&c", "DurationSeconds": "900", "Tags.member.1.Key": "team"},
        ),
    ],
)
def test_a_role_in_properties(calve, minio, front, table, settings, fields):
    root = calve.with_env(**minio.variables | {"AWS_ENDPOINT_URL": front.url})
    assert root.count(table, *(f"--set={key}={value}" for key, value in settings.items())) == ROWS
    [request] = assumed(front, minio)
    assert request.form.items() >= (fields | {"RoleArn": ROLE}).items()


def test_a_refused_role_is_named_and_nothing_is_read(calve, minio, front, table):
    wrong = {"AWS_ENDPOINT_URL": front.url, "AWS_SECRET_ACCESS_KEY": "notTheRightValue"}
    message = calve.with_env(**minio.variables | wrong).fails(
        "count", table, f"--set=s3.role-arn={ROLE}"
    )
    assert f"cannot assume the role {ROLE}" in message
    assert "notTheRightValue" not in message
    assert {request.method for request in front.requests} == {"POST"}


def test_a_profile_gives_keys_region_and_endpoint(calve, keyless, minio, front, table):
    write_aws_files(calve, minio, f"[profile root]\nregion=eu-west-3\nendpoint_url={front.url}\n")
    bare = {"AWS_ENDPOINT_URL": None, "AWS_REGION": None}
    # Were the endpoint ignored, the request would end at this proxy too.
    bare |= {"https_proxy": front.url}
    assert keyless.with_env(**bare, AWS_PROFILE="root").count(table) == ROWS
    # Named in a property, it wins over the keys in the variables.
    assert calve.with_env(**bare).count(table, "--set=s3.profile-name=root") == ROWS
    assert all("/eu-west-3/s3/" in request.headers["authorization"] for request in front.requests)


def test_a_profile_assumes_a_role_with_anothers_keys(keyless, minio, front, table):
    write_aws_files(keyless, minio, f"[profile reader]\nrole_arn={ROLE}\nsource_profile=root\n")
    assert keyless.with_env(AWS_PROFILE="reader").count(table) == ROWS
    assert list(map(key_of, assumed(front, minio))) == [minio.access_key]


def test_a_profile_runs_a_credential_process(keyless, minio, table):
    keys = {"Version": 1, "AccessKeyId": minio.access_key, "SecretAccessKey": minio.secret_key}
    path = keyless.folder / "keys.json"
    path.write_text(json.dumps(keys))
    write_aws_files(keyless, minio, f"[profile tool]\ncredential_process=/bin/cat {path}\n")
    assert keyless.count(table, "--set=client.profile-name=tool") == ROWS


@pytest.mark.parametrize(
    ("profile", "cause"),
    [
        ("[profile other]", "no such profile"),
        ("[profile p]\nregion=us-east-1", "gives no credentials"),
        (f"[profile p]\nrole_arn={ROLE}\nsource_profile=p", "circle"),
        (f"[profile p]\nrole_arn={ROLE}", "no source_profile"),
        (f"[profile p]\nrole_arn={ROLE}\nsource_profile=root\nmfa_serial=1", "mfa_serial"),
        (f"[profile p]\nrole_arn={ROLE}\nweb_identity_token_file=absent", "absent: no such file"),
    ],
)
def test_a_bad_profile_never_falls_back_on_another(keyless, minio, front, profile, cause):
    write_aws_files(keyless, minio, profile)
    assert cause in keyless.fails("count", "s3://lake/t", "--set=s3.profile-name=p")
    assert not front.requests


def test_a_role_from_a_credential_source_through_a_proxy(calve, minio, front, table):
    config = f"[profile p]\nrole_arn={ROLE}\ncredential_source=Environment\nduration_seconds=901\n"
    write_aws_files(calve, minio, config)
    proxy = "--set=s3.proxy-uri=" + front.url.replace("//", "//user:word@")
    assert calve.with_env(**minio.variables).count(table, "--set=s3.profile-name=p", proxy) == ROWS
    [request] = assumed(front, minio)
    assert request.form["DurationSeconds"] == "901"
    assert "proxy-authorization" in request.headers


def test_a_catalog_is_called_as_a_role(calve, minio, front):
    with run_stub(lambda _: Reply(200, {"DatabaseList": []})) as glue:
        settings = {"type": "glue", "glue.endpoint": glue.url, "glue.role-arn": ROLE}
        root = calve.with_env(**minio.variables | {"AWS_ENDPOINT_URL": front.url})
        assert root.text("tables", *(f"--set={k}={v}" for k, v in settings.items())) == ""
    assert key_of(glue.requests[0]) != minio.access_key
    assert front.requests[0].form["RoleArn"] == ROLE


CONFIG = """[default]\r
region = r0 # why\r
[profile nested]
s3 =
  addressing_style = virtual
region=r1
; [profile other]
[profile two] ; why
  region = r2
  endpoint_url = http://all.invalid
  services = own
[services own]
s3 =
  endpoint_url = http://s3.invalid
[bare]
region = r5
[profile last]
region = r6
"""


@pytest.mark.parametrize(
    ("variables", "start", "region"),
    [
        ({}, "http://given.invalid/b/", "r0"),
        ({"AWS_PROFILE": "nested"}, "http://b.given.invalid/", "r1"),
        ({"AWS_PROFILE": "two", "AWS_ENDPOINT_URL": None}, "http://s3.invalid/b/", "r2"),
        ({"AWS_PROFILE": "keys"}, "http://given.invalid/b/", "r3"),
        ({"AWS_PROFILE": "keys", "AWS_REGION": "r4"}, "http://given.invalid/b/", "r4"),
        ({"AWS_PROFILE": "last"}, "http://given.invalid/b/", "r6"),
    ],
)
def test_a_profile_gives_what_nothing_else_does(calve, variables, start, region):
    (calve.folder / "config").write_text(CONFIG)
    (calve.folder / "keys").write_text("[keys]\nregion = r3\n")
    with run_stub(lambda _: Reply(404, b"")) as proxy:
        calve = calve.with_env(
            AWS_CONFIG_FILE="config",
            AWS_SHARED_CREDENTIALS_FILE="~/keys",
            AWS_REGION=None,
            AWS_ENDPOINT_URL="http://given.invalid",
            all_proxy=proxy.url,
        )
        calve.with_env(**variables).fails("count", "s3://b/v1.metadata.json")
        for name in ("other", "bare"):
            assert "no such profile" in calve.with_env(AWS_PROFILE=name).fails("count", "s3://b/t")
    [request] = proxy.requests
    assert request.target.startswith(start)
    assert f"/{region}/s3/" in request.headers["authorization"]


def test_explicit_keys_do_not_load_the_sdk(calve, minio, table, tmp_path):
    def loads_sdk(program, *arguments):
        trace = program.with_env(LD_DEBUG="files").run("count", *arguments).stderr
        return b"libaws-cpp-sdk-core" in trace

    write_aws_files(calve, minio, "[default]\nregion=eu-west-3\nendpoint_url=http://127.0.0.1:1\n")
    assert not loads_sdk(calve, table, *minio.options)
    assert not loads_sdk(calve.with_env(**minio.variables), table)
    assert not loads_sdk(calve.with_env(AWS_REGION=None), write_trips(tmp_path / "local"))
    assert loads_sdk(calve.with_env(**minio.variables), table, "--set=s3.profile-name=root")


def test_a_web_identity(calve, keyless, minio, front, table):
    # MinIO has no identity provider here, so a stub hands out what it gave for a plain role.
    replies = []

    def record(request):
        replies.append(relay_to(minio.endpoint)(request))
        return replies[-1]

    with run_stub(record) as sts:
        root = calve.with_env(**minio.variables)
        assert root.count(table, f"--set=s3.role-arn={ROLE}", f"--set=sts.endpoint={sts.url}")
    body = replies[0].body.replace(b"AssumeRole", b"AssumeRoleWithWebIdentity")

    (keyless.folder / "token").write_text("a.b.c\n")
    with run_stub(lambda _: Reply(200, body)) as sts:
        pod = keyless.with_env(
            AWS_ROLE_ARN=ROLE, AWS_WEB_IDENTITY_TOKEN_FILE="token", AWS_ENDPOINT_URL_STS=sts.url
        )
        assert pod.count(table) == ROWS
    [request] = sts.requests
    assert request.form["WebIdentityToken"] == "a.b.c"
    assert "authorization" not in request.headers
    assert not assumed(front, minio)

    names = {"ACCESS_KEY_ID": "AccessKeyId", "SECRET_ACCESS_KEY": "SecretAccessKey"}
    names |= {"SESSION_TOKEN": "SessionToken"}
    given = ElementTree.fromstring(body)
    session = {f"AWS_{name}": given.findtext(f".//{{*}}{tag}") for name, tag in names.items()}
    assert keyless.with_env(**session).count(table) == ROWS


@pytest.mark.parametrize(
    ("variables", "settings", "used"),
    [
        ({"http_proxy": "{proxy}"}, {}, True),
        ({"ALL_PROXY": "{proxy}"}, {}, True),
        ({"http_proxy": "{proxy}", "NO_PROXY": "example.invalid,127.0.0.1"}, {}, False),
        ({"https_proxy": "{proxy}"}, {}, False),
        ({"no_proxy": "*"}, {"s3.proxy-uri": "{proxy}"}, True),
        ({}, {"http-client.proxy-endpoint": "{proxy}"}, True),
        ({"http_proxy": "{proxy}"}, {"s3.proxy-uri": ""}, False),
    ],
)
def test_proxies(calve, minio, front, table, variables, settings, used):
    proxy = front.url.replace("//", "//user:word@")
    variables = {name: value.format(proxy=proxy) for name, value in variables.items()}
    options = [f"--set={key}={value.format(proxy=proxy)}" for key, value in settings.items()]
    assert calve.with_env(**variables).count(table, *minio.options, *options) == ROWS
    assert bool(front.requests) == used
    assert all("proxy-authorization" in request.headers for request in front.requests)


@pytest.mark.parametrize("code", ["Throttling", "IDPCommunicationError"])
def test_a_busy_sts_is_asked_again(calve, minio, table, code):
    error = f"<ErrorResponse><Error><Code>{code}</Code></Error></ErrorResponse>"
    answers = [Reply(400, error.encode())]
    relay = relay_to(minio.endpoint)
    with run_stub(lambda request: answers.pop() if answers else relay(request)) as sts:
        settings = [f"--set=s3.role-arn={ROLE}", f"--set=sts.endpoint={sts.url}"]
        assert calve.with_env(**minio.variables).count(table, *settings) == ROWS
    assert len(sts.requests) == 2


def test_a_profiles_role_comes_before_a_web_identity(keyless, minio, front, table):
    write_aws_files(keyless, minio, f"[profile reader]\nrole_arn={ROLE}\nsource_profile=root\n")
    web = {"AWS_ROLE_ARN": ROLE + "2", "AWS_WEB_IDENTITY_TOKEN_FILE": ".aws/config"}
    assert keyless.with_env(AWS_PROFILE="reader", **web).count(table) == ROWS
    assert [request.form["RoleArn"] for request in assumed(front, minio)] == [ROLE]


def test_a_profile_of_aws_login(keyless, minio, front):
    session = "arn:aws:iam::123456789012:user/me"
    write_aws_files(keyless, minio, f"[profile p]\nlogin_session={session}\nregion=us-east-1\n")
    keys = {"accessKeyId": "brief", "secretAccessKey": "s", "sessionToken": "t"}
    keys |= {"accountId": "123456789012", "expiresAt": "2099-01-01T00:00:00Z"}
    pem = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()
    )
    token = {"accessToken": keys, "tokenType": "aws_sigv4", "refreshToken": "r", "idToken": "i"}
    token |= {"clientId": "arn:aws:signin:::devtools/same-device", "dpopKey": pem.decode()}
    cache = JSONFileCache(str(keyless.folder / ".aws/login/cache"))
    LoginTokenLoader(cache).save_token(session, token)
    # The keys are current. Were they renewed all the same, it would be on loopback.
    signed_in = keyless.with_env(AWS_ENDPOINT_URL_SIGNIN="127.0.0.1")
    signed_in.fails("count", "s3://lake/t", "--set=s3.profile-name=p")
    assert set(map(key_of, front.requests)) == {"brief"}
