"""A stand-in for AWS's hosts behind a proxy on loopback, and what botocore would send to them."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import botocore.session
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSPreparedRequest, AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from tests.e2e.support.program import Calve
from tests.e2e.support.servers import make_certificate
from tests.e2e.support.stub import Request, Script, relay_to, run_stub


@contextmanager
def as_aws(
    calve: Calve, hosts: Iterable[str], script: Script
) -> Iterator[tuple[Calve, list[Request]]]:
    """Gives a program that names no endpoint, and its requests. It trusts only these hosts."""
    with tempfile.TemporaryDirectory() as folder:
        made = make_certificate(Path(folder), ",".join(f"DNS:{host}" for host in hosts), "ed25519")
        with run_stub(script, made) as aws, run_stub(relay_to(aws.url)) as proxy:
            variables = {"all_proxy": proxy.url, "AWS_CA_BUNDLE": str(made.public)}
            yield calve.with_env(AWS_ENDPOINT_URL=None, **variables), aws.requests


class _CaughtError(Exception):
    pass


def botocores(service: str, region: str, call: str, config: dict, **members) -> AWSPreparedRequest:
    """The first request that botocore makes for a call. It is never sent."""

    def catch(request: AWSPreparedRequest, **_: object) -> None:
        raise _CaughtError(request)

    config = config | {"ignore_configured_endpoint_urls": True}
    config["s3"] = config.get("s3", {}) | {"us_east_1_regional_endpoint": "regional"}
    keys = {"aws_access_key_id": "unused", "aws_secret_access_key": "unused"}
    client = _SESSION.create_client(service, region, config=Config(**config), **keys)
    client.meta.events.register("before-send", catch)
    with pytest.raises(_CaughtError) as caught:
        getattr(client, call)(**members)
    return caught.value.args[0]


_SESSION = botocore.session.Session()


def scope_of(authorization: str | bytes) -> tuple[str, ...]:
    """The key, the region and the service of a signature."""
    text = authorization if isinstance(authorization, str) else authorization.decode()
    return re.search(r"Credential=([^/]+)/\d+/([^/]+)/([^/]+)/", text).groups()


def check_s3_signature(request: Request, secret: str = "unused") -> tuple[str, ...]:
    """Asserts that botocore signs alike, and all of Amazon's headers. Gives the scope."""
    headers = request.headers
    key, region, service = scope_of(headers["authorization"])
    given = dict(re.findall(r"(\w+)=([^, ]+)", headers["authorization"]))
    signed = {name: headers[name] for name in given["SignedHeaders"].split(";")}
    assert {"x-amz-content-sha256", *(h for h in headers if h.startswith("x-amz-"))} <= {*signed}
    theirs = AWSRequest(request.method, f"https://{headers['host']}{request.target}", signed)
    theirs.context["timestamp"] = headers["x-amz-date"]
    auth = S3SigV4Auth(Credentials(key, secret), service, region)
    text = auth.string_to_sign(theirs, auth.canonical_request(theirs))
    assert auth.signature(text, theirs) == given["Signature"]
    return key, region, service
