"""Where a reader of the manual sits: a folder with its tables, and servers for its addresses."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog

from tests.e2e.support import rest
from tests.e2e.support.avro_files import editing_json
from tests.e2e.support.changes import overwrite
from tests.e2e.support.plain_table import PlainTable
from tests.e2e.support.program import HANG_SECONDS, Calve
from tests.e2e.support.schemas import field
from tests.e2e.support.servers import Reply
from tests.e2e.support.stub import Request, run_stub, serve_file
from tests.manual.support.pages import examples_of
from tools.dev.paths import ROOT
from tools.tables.sample import write_sample

DEFAULT_LISTEN = "127.0.0.1:8815"


@dataclass
class Desk:
    calve: Calve
    stand_ins: dict[str, str]
    """What an example makes up, and what is there in its place."""
    processes: ExitStack

    def localise(self, text: str) -> str:
        """An example with its stand-ins. Flight addresses that nothing serves yet get a server."""
        for address in re.findall(r"grpc://(127\.0\.0\.1:\d+)", text):
            if f"grpc://{address}" not in self.stand_ins:
                self.serve(["--table", "trips=build/sample/trips", "--listen", address])
        for url in re.findall(r"(?:https?|grpc|grpc\+tls)://[\w.:/-]*\w", text):
            assert url.startswith(tuple(self.stand_ins)), f"{url} has no stand-in on loopback"
        made_up = "|".join(map(re.escape, self.stand_ins))
        return re.sub(made_up, lambda found: self.stand_ins[found[0]], text)

    def serve(self, options: list[str]) -> None:
        """Starts `calve serve` on a free port, which then stands in for the one that it names."""
        address = DEFAULT_LISTEN
        if "--listen" in options:
            at = options.index("--listen")
            address, options = options[at + 1], options[:at] + options[at + 2 :]
        started = self.calve.start("serve", "--listen=127.0.0.1:0", *map(self.localise, options))
        process = self.processes.enter_context(started)
        self.processes.callback(process.kill)
        uri = process.stdout.readline().decode().strip()
        assert uri, process.stderr.read().decode()
        self.stand_ins[f"grpc://{address}"] = uri

    def run(self, *command: object, may_fail: bool = False, **variables: str) -> str:
        """What a program prints; where it may fail, with its errors."""
        done = subprocess.run(
            [str(word) for word in command],
            env={**self.calve.environment, **variables},
            cwd=self.calve.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if may_fail else subprocess.PIPE,
            encoding="utf-8",
            timeout=HANG_SECONDS,
            check=False,
        )
        assert may_fail or done.returncode == 0, (
            f"{shlex.join(done.args)}\n{done.stdout}{done.stderr}"
        )
        return done.stdout


def _write_own_table(folder: Path) -> Path:
    """The reader's `db.trips`: an update and an insert after the tag `monday`."""
    columns = {"id": "long", "city": "string", "fare": "double", "day": "date"}
    table = PlainTable(folder, [field(i, *one) for i, one in enumerate(columns.items(), 1)], [], 2)
    table.commit([table.data([1, 2], ["Oslo"] * 2, [9.0, 12.0], [20_100] * 2)])
    overwrite(table, table.data([1, 2, 4], ["Oslo"] * 3, [9.0, 13.5, 7.5], [20_100] * 3))
    path = rest.newest_metadata(folder)
    with editing_json(str(path)) as metadata:
        for tag in "monday", "audited", "last-export":
            metadata["refs"][tag] = {"snapshot-id": 1, "type": "tag"}
        metadata["refs"]["audit"] = {"snapshot-id": 1, "type": "branch"}
    return path


def _lay_out(folder: Path, program: Path) -> None:
    write_sample(folder / "build/sample/trips")
    (folder / "build/bin").mkdir()
    (folder / "build/bin/calve").symlink_to(program)
    (folder / "report.sql").write_text("select count(*) from t")
    (folder / "token").write_text("a-token")
    metadata = _write_own_table(folder / "warehouse/db/trips")
    for name in "prod", "local":
        with SqlCatalog(name, uri=f"sqlite:///{folder}/catalog.db") as catalog:
            catalog.create_namespace("db")
            catalog.register_table("db.trips", str(metadata))


def _catalog_routes(table: Path) -> dict[str, object]:
    def namespaces(request: Request) -> object:
        return {"namespaces": [] if "parent" in request.query else [["db"]]}

    return {
        "/v1/config": rest.config(),
        "/v1/oauth/tokens": {"access_token": "a token", "token_type": "bearer"},
        "/v1/namespaces": namespaces,
        "/v1/namespaces/db/tables": {"identifiers": [{"namespace": ["db"], "name": "trips"}]},
        rest.TABLE: rest.loaded(table),
    }


@contextmanager
def new_desk(calve: Calve) -> Iterator[Desk]:
    """Its `.pyiceberg.yaml` is the one that the manual shows."""
    folder = calve.folder
    _lay_out(folder, calve.program)

    def bucket(request: Request) -> Reply:
        try:
            return serve_file(request, folder / "warehouse")
        except (FileNotFoundError, IsADirectoryError):
            return Reply(404, b"<Error><Code>NoSuchKey</Code></Error>")

    with run_stub(bucket) as store, rest.run_server() as catalog, ExitStack() as processes:
        catalog.routes = _catalog_routes(folder / "warehouse/db/trips")
        stand_ins = {
            "http://127.0.0.1:9000": store.url,
            "https://catalog.example.com/api": catalog.url,
            "5186304820114762410": "1",  # A snapshot's id.
        }
        variables = {"PATH": f"{folder}/build/bin:/usr/bin:/bin", "AWS_ENDPOINT_URL": store.url}
        desk = Desk(calve.with_env(**variables), stand_ins, processes)
        shown = examples_of(ROOT / "docs/configuration.md")
        (settings,) = (example.code for example in shown if example.language == "yaml")
        (folder / ".pyiceberg.yaml").write_text(desk.localise(settings))
        yield desk
