"""DuckDB as a peer: its program, its extensions from PyPI, and its text of the TPC-H queries."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from bench.harness.store import Store
from tools.dev.environment import apart_pins
from tools.dev.paths import APART

PROGRAM = APART / "tpch/duckdb_cli/duckdb"
VERSION = apart_pins()["duckdb1"]["duckdb"]
NO_DOWNLOADS = "SET autoinstall_known_extensions = false;"
QUIET = NO_DOWNLOADS + "SET enable_progress_bar = false;"
# A thread has one request under way, and by default connects anew for each file.
TUNED = (
    "SET threads = 64; SET httpfs_connection_caching = true;"
    "SET preserve_insertion_order = false; SET enable_external_file_cache = false;"
)


def _load(name: str) -> str:
    packages = APART / ("tpch" if name == "tpch" else "duckdb1")
    folder = packages / f"duckdb_extension_{name}/extensions/v{VERSION}"
    return f"LOAD '{folder}/{name}.duckdb_extension';"


ICEBERG = "".join(map(_load, ("httpfs", "avro", "iceberg")))


@dataclass(frozen=True)
class Mention:
    """A table's name in a query."""

    start: int
    name: str
    has_alias: bool


@dataclass(frozen=True)
class Query:
    text: str
    mentions: list[Mention]

    def reading(self, sources: Mapping[str, str]) -> str:
        """With a table function in each name's place. Views would have DuckDB open tables twice."""
        text = self.text
        for at in sorted(self.mentions, key=lambda mention: -mention.start):
            if at.name in sources:
                source = sources[at.name] + ("" if at.has_alias else f" AS {at.name}")
                text = text[: at.start] + source + text[at.start + len(at.name) :]
        return text


def _mentions(node: Any) -> Iterator[Mention]:
    if isinstance(node, dict):
        if node.get("type") == "BASE_TABLE":
            yield Mention(node["query_location"], node["table_name"], bool(node["alias"]))
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _mentions(child)


def ask_tpch(sql: str) -> list[dict[str, Any]]:
    """The rows that statements give with the TPC-H extension loaded."""
    words = [str(PROGRAM), "-bail", "-json", "-c", NO_DOWNLOADS + _load("tpch") + sql]
    rows: list[dict[str, Any]] = json.loads(subprocess.check_output(words))
    return rows


def tpch_queries(scale: int) -> dict[int, Query]:
    # The specification divides the fraction in query 11 by the scale factor.
    rows = ask_tpch(
        f"SELECT query_nr, replace(query, '0.0001000000', '{0.0001 / scale:.10f}') AS text, "
        "json_serialize_sql(text) AS tree FROM tpch_queries()"
    )
    return {row["query_nr"]: Query(row["text"], list(set(_mentions(row["tree"])))) for row in rows}


def command(sql: str) -> list[str]:
    """Prints CSV with a header."""
    return [str(PROGRAM), "-bail", "-csv", "-header", "-c", NO_DOWNLOADS + sql]


def iceberg_set_up(store: Store) -> str:
    """Loads the Iceberg extension, and points S3 at the store."""
    secret = (
        "CREATE SECRET (TYPE s3, KEY_ID 'unchecked', SECRET 'unchecked', REGION 'us-east-1', "
        f"ENDPOINT '127.0.0.1:{store.port}', URL_STYLE 'path', USE_SSL {bool(store.ca_bundle)});"
    )
    if store.ca_bundle:
        secret += f"SET ca_cert_file = '{store.ca_bundle}';"
    return NO_DOWNLOADS + ICEBERG + secret


def iceberg_command(sql: str, store: Store, tuning: str = "") -> list[str]:
    """`command`, after `iceberg_set_up`."""
    set_up = iceberg_set_up(store) + tuning
    program, *rest = command(sql)
    return [program, "-cmd", ".output /dev/null", "-cmd", set_up, "-cmd", ".output", *rest]
