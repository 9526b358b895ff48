"""Settings and replies that a Hive Metastore's client must refuse. tests/oracle has real ones."""

import socket
import socketserver
import struct
import threading
from contextlib import contextmanager

import pytest

from tests.e2e.support.following import append, following, new_table, place, stop, wait_for


def text(value):
    return struct.pack(">I", len(value)) + value


def reply(method, body, kind=2):
    return struct.pack(">I", 0x80010000 | kind) + text(method) + bytes(4) + body


@contextmanager
def answering(answer):
    """Sends `answer` to one client, or nothing for None. Gives the option, and what was heard."""
    heard = bytearray()

    def serve():
        with listener.accept()[0] as connection:
            heard.extend(connection.recv(1 << 16))
            if answer is not None:
                connection.sendall(answer)
                connection.shutdown(socket.SHUT_WR)
            while connection.recv(1 << 16):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"--set=uri=thrift://127.0.0.1:{listener.getsockname()[1]}", heard


GET = b"get_table_req"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (b"", "closed the connection"),
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "not in Thrift's binary protocol"),
        (reply(GET, b"\x0c\0\0\x0b\0\1" + text(b"cut short")[:-2]), "closed the connection"),
        (reply(GET, b"\x0b\0\0\xff\xff\xff\xff"), "too large"),
        (reply(GET, b"\x0f\0\0\x08\x7f\xff\xff\xff"), "closed the connection"),
        (reply(GET, b"\x0c\0\0" * 100), "nests too deeply"),
        (reply(GET, b"\x63\0\0"), "no type 99"),
        (reply(GET, b"\0"), "not one to get_table_req"),
        (reply(b"other", b"\x0c\0\0\0\0"), "not one to get_table_req"),
        (reply(GET, b"\x0c\0\0\0\0"), "no Iceberg table"),
        (reply(GET, b"\x0c\0\1\x0b\0\1" + text(b"no\ndatabase") + b"\0\0"), "refused: no database"),
        (reply(GET, b"\x0b\0\1" + text(b"Internal error") + b"\0", kind=3), "Internal error"),
    ],
    ids=range(12),
)
def test_a_bad_reply(calve, answer, words):
    with answering(answer) as (uri, _):
        assert words in calve.fails("count", "db.t", uri)


def test_a_silent_server(calve):
    with answering(None) as (uri, _):
        assert "silent" in calve.fails("count", "db.t", uri, "--set=hive.request-timeout=0.1")


def test_a_follower_keeps_its_connection_until_the_server_ends_it(calve, tmp_path):
    table, version, used_up = new_table(tmp_path / "t"), [1], []

    class Metastore(socketserver.BaseRequestHandler):
        def handle(self):
            for _ in range(5):
                if not self.request.recv(1 << 16):
                    return
                file = f"{table}/metadata/v{version[0]}.metadata.json".encode()
                pairs = b"".join(map(text, [b"table_type", b"ICEBERG", b"metadata_location", file]))
                parameters = b"\x0d\0\x09\x0b\x0b\0\0\0\2" + pairs
                self.request.sendall(reply(GET, b"\x0c\0\0\x0c\0\1" + parameters + bytes(3)))
            used_up.append(self)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Metastore) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        uri = f"--set=uri=thrift://127.0.0.1:{server.server_address[1]}"
        with following(calve, "db.t", uri, "--checkpoint=c.json") as follower:
            wait_for(lambda: len(used_up) > 1, follower)
            append(table, 3)
            version[0] = 2
            wait_for(lambda: place(calve.folder / "c.json") == 2, follower)
            assert stop(follower)[1] == ""
        server.shutdown()


def test_the_user_is_named_first(calve):
    with answering(b"") as (uri, heard):
        calve.fails("count", "db.t", uri, "--set=ugi=me:readers")
    user, groups = b"\x0b\0\1" + text(b"me"), b"\x0f\0\2\x0b\0\0\0\1" + text(b"readers")
    assert heard == reply(b"set_ugi", user + groups + b"\0", kind=1)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("hive.kerberos-authentication=true", "Kerberos"),
        ("hive.metastore.sasl.enabled=True", "Kerberos"),
        ("hive.metastore.client.auth.mode=PLAIN", "no login"),
        ("hive.metastore.truststore.path=trust.jks", "ssl.cabundle"),
        ("metastore.catalog.default=spark", "only hive is supported"),
        ("hive.metastore.use.SSL=perhaps", "true or false"),
        ("uri=thrift://me:hunter2@127.0.0.1:1", "thrift://HOST:PORT"),
        ("uri=thrift://127.0.0.1:1,127.0.0.1:1", "thrift://HOST:PORT"),
    ],
)
def test_a_setting_is_refused(calve, closed_endpoint, setting, words):
    uri = closed_endpoint.replace("http", "thrift")
    message = calve.fails("count", "db.t", f"--set=uri={uri}", f"--set={setting}")
    assert words in message
    assert "hunter2" not in message
