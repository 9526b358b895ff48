"""A real PostgreSQL server on loopback."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from tests.e2e.support.servers import Certificate, find_program, reserved_port

PASSWORD = "hunter2 /?#:%+é"
QUIET = {"capture_output": True}


@dataclass(frozen=True)
class Postgres:
    """The user is `admin`."""

    port: int
    socket_folder: Path

    def uri(self, database: str = "postgres") -> str:
        login = f"admin:{quote(PASSWORD, safe='')}"
        return f"postgresql+psycopg2://{login}@127.0.0.1:{self.port}/{database}"

    def execute(self, sql: str) -> None:
        command = [find_program("psql"), self.uri().replace("+psycopg2", ""), "--command", sql]
        subprocess.run(command, **QUIET, env={}, check=True)


def _unprivileged(folder: Path) -> list[str]:
    """PostgreSQL refuses to run as root. Gives what to put before its commands."""
    nobody = pwd.getpwnam("nobody")
    user = ["setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"]
    trial = ["env", f"--chdir={folder.parent}", find_program("postgres"), "-V"]
    if subprocess.run([*user, *trial], **QUIET, check=False).returncode:
        # It or its folder lies where only root can enter, so it stays root's, under another number.
        return ["unshare", f"--map-user={nobody.pw_uid}"]
    for path in (folder, *folder.iterdir()):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return user


@contextmanager
def run_postgres(certificate: Certificate) -> Iterator[Postgres]:
    """It takes TLS, and sorts text as people do, which is not by bytes."""
    with tempfile.TemporaryDirectory() as name, reserved_port() as port:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        shutil.copy(certificate.public, folder / "certificate")
        shutil.copy(certificate.private, folder / "key")
        as_user = _unprivileged(folder) if os.geteuid() == 0 else []
        options = {"cwd": folder, "env": {"PATH": os.defpath}, "text": True}
        setup = ["--username=admin", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        setup += ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        made = subprocess.run(
            [*as_user, find_program("initdb"), *setup, "data"], **options, **QUIET, check=False
        )
        assert made.returncode == 0, made.stderr
        settings = ["listen_addresses=127.0.0.1", f"port={port}", "fsync=off", "ssl=on"]
        settings += [f"unix_socket_directories={folder}", "log_min_messages=log"]
        settings += ["ssl_cert_file=../certificate", "ssl_key_file=../key"]
        command = [*as_user, find_program("postgres"), "-Ddata", *(f"--{s}" for s in settings)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, **options) as server:
            try:
                log = ""
                while "ready to accept connections" not in log:
                    line = server.stderr.readline()
                    assert line, log
                    log += line
                yield Postgres(port, folder)
            finally:
                server.send_signal(signal.SIGINT)
                server.communicate()
