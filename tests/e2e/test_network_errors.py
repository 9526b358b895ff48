"""Faults of the network are told in calve's words, and not in a library's."""

import re
from contextlib import ExitStack

import pytest

from tests.e2e.support.servers import Reply, reserved_port
from tests.e2e.support.stub import run_stub

FOREIGN = re.compile(r"curl|openssl|ssl routines|error:[0-9A-F]{8}|Unable to|Exception", re.I)


def sending(data):
    return lambda request: request.connection.sendall(data)


@pytest.fixture
def places(certificate):
    """Servers with a fault each, by name."""
    scripts = {
        "plain": lambda _: Reply(404),
        "mute": lambda _: None,
        "babbling": sending(b"SSH-2.0-server\r\n"),
        "short": sending(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"),
        "proxy": lambda _: Reply(407),
    }
    with ExitStack() as stack:
        urls = {name: stack.enter_context(run_stub(script)).url for name, script in scripts.items()}
        urls["tls"] = stack.enter_context(run_stub(scripts["plain"], certificate)).url
        urls["closed"] = f"http://127.0.0.1:{stack.enter_context(reserved_port())}"
        urls["misnamed"] = urls["tls"].replace("127.0.0.1", "localhost")
        yield urls | {"trusted": str(certificate.public), "key": str(certificate.private)}


@pytest.mark.parametrize("client", ["store", "catalog"])
@pytest.mark.parametrize(
    ("server", "variables", "words"),
    [
        ("closed", {}, "no connection could be made (connection refused)"),
        ("mute", {}, "hung up without a reply"),
        ("babbling", {}, "not that of an HTTP server"),
        ("short", {}, "cut short"),
        ("tls", {}, "certificate is not signed by a trusted authority"),
        ("misnamed", {"SSL_CERT_FILE": "trusted"}, "certificate is for another host"),
        ("tls", {"SSL_CERT_FILE": "key"}, "no certificates can be read from"),
        ("tls", {"https_proxy": "proxy"}, "the proxy answered HTTP 407"),
        ("tls", {"https_proxy": "closed"}, "through the proxy"),
    ],
)
def test_a_fault_is_named(calve, places, client, server, variables, words):
    program = calve.with_env(**{name: places[place] for name, place in variables.items()})
    if client == "store":
        table = "s3://lake/v1.metadata.json", f"--set=s3.endpoint={places[server]}"
    else:
        table = "db.t", f"--set=uri={places[server]}"
    once = "--set=s3.retry.num-retries=0", "--set=rest.client.max-retries=0"
    message = program.fails("count", *table, *once)
    assert words in message
    assert not FOREIGN.search(message)


def test_a_server_that_does_not_speak_tls_is_named(calve, places):
    endpoint = places["plain"].removeprefix("http://")
    settings = f"--set=s3.endpoint={endpoint}", "--set=s3.retry.num-retries=0"
    assert "wants http://" in calve.fails("count", "s3://lake/v1.metadata.json", *settings)


@pytest.mark.parametrize(
    ("server", "words"),
    [("closed", "no reply came"), ("tls", "no reply came"), ("plain", ": HTTP 404\n")],
)
def test_a_fault_of_sts_is_named(calve, places, server, words):
    settings = {
        "s3.endpoint": places["plain"],
        "sts.endpoint": places[server],
        "s3.role-arn": "arn:aws:iam::123456789012:role/reader",
        "s3.retry.num-retries": 0,
    }
    options = (f"--set={key}={value}" for key, value in settings.items())
    message = calve.fails("count", "s3://lake/v1.metadata.json", *options)
    assert words in message
    assert not FOREIGN.search(message)
