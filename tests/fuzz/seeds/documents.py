"""Table metadata, tasks, shards and a catalog's replies: a small one for each type of column."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.e2e.support.schemas import Field, field, list_of, map_of, name_mapping, struct

GOLDEN = Path(__file__).parents[2] / "unit/task/golden"
# A type, a value of it, that value as a bound, a transform, and its result.
COLUMNS = [
    ("boolean", True, "01", "identity", True),
    ("int", 7, "07000000", "truncate[5]", 5),
    ("long", -3, "FDFFFFFFFFFFFFFF", "bucket[4]", 1),
    ("float", 0.5, "0000003F", "identity", 0.5),
    ("double", 1.0, "000000000000F03F", "void", None),
    ("decimal(9,2)", "14.20", "058C", "truncate[100]", "14.00"),
    ("date", "2017-11-16", "4E440000", "month", 574),
    ("time", "22:31:08.123456", "0000000001000000", "identity", "22:31:08"),
    ("timestamp", "2017-11-16T22:31:08.123456", "0000000000010500", "day", "2017-11-16"),
    ("timestamptz_ns", "2017-11-16T22:31:08+00:00", "0000000000010514", "hour", 419686),
    ("string", "iceberg", "696365", "truncate[3]", "ice"),
    ("uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "11" * 16, "bucket[2]", 0),
    ("fixed[2]", "00FF", "00FF", "identity", "00FF"),
    ("binary", "0001", "0001", "truncate[1]", "00"),
]
NESTED = [
    field(10, "point", struct(field(11, "x", "int", True, 1)), default={"11": 2}),
    field(12, "list", list_of(13, "string"), default=["a", None]),
    field(14, "map", map_of(15, "int", "date"), default={"keys": [1], "values": ["2020-01-01"]}),
    field(17, "any", "variant"),
    field(18, "place", "geography(OGC:CRS84, spherical)"),
    field(19, "nothing", "unknown"),
]


def compact(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def schema_of(*fields: Field) -> dict[str, Any]:
    return {"type": "struct", "schema-id": 0, "fields": [field(1, "n", "long"), *fields]}


def spec_of(transform: str) -> dict[str, Any]:
    part = {"source-id": 2, "field-id": 1000, "name": "part", "transform": transform}
    return {"spec-id": 0, "fields": [part]}


def table_with(column: Field, transform: str, version: int = 3) -> dict[str, Any]:
    return {
        "format-version": version,
        "location": "t",
        "schemas": [schema_of(column)],
        "current-schema-id": 0,
        "partition-specs": [spec_of(transform)],
        "default-spec-id": 0,
        "current-snapshot-id": 1,
        "snapshots": [{"snapshot-id": 1, "timestamp-ms": 5, "manifest-list": "list"}],
    }


def metadata_seeds() -> Iterator[bytes]:
    for kind, value, _, transform, _ in COLUMNS:
        column = field(2, "c", kind, default=value) | {"write-default": value, "doc": "words"}
        yield compact(table_with(column, transform))
    column = field(2, "c", "int")
    for nested in NESTED:
        yield compact(table_with(column, "identity") | {"schemas": [schema_of(column, nested)]})
    first = {"snapshot-id": 1, "timestamp-ms": 5, "manifests": ["m"]}
    v1 = {"format-version": 1, "location": "t", "schema": schema_of(column)}
    yield compact(v1 | {"partition-spec": spec_of("void")["fields"], "snapshots": [first]})

    table = table_with(column, "zorder") | {"table-uuid": "u", "last-updated-ms": 9}
    table["partition-specs"][0]["fields"][0]["source-ids"] = [1, 2]
    table["schemas"] += [schema_of(NESTED[0]) | {"schema-id": 1, "identifier-field-ids": [1]}]
    for number, operation in enumerate(["append", "overwrite", "replace"], 2):
        links = {"snapshot-id": number, "parent-snapshot-id": number - 1, "sequence-number": number}
        more = {"summary": {"operation": operation}, "schema-id": 1, "first-row-id": 0}
        table["snapshots"].append(table["snapshots"][0] | links | more)
    ages = {"max-ref-age-ms": 1, "max-snapshot-age-ms": 2, "min-snapshots-to-keep": 3}
    yield compact(
        table
        | {
            "current-snapshot-id": 4,
            "snapshot-log": [{"snapshot-id": n, "timestamp-ms": n + 3} for n in (1, 2, 4)],
            "refs": {"old": {"snapshot-id": 2, "type": "tag"} | ages},
            "properties": {"schema.name-mapping.default": json.dumps(name_mapping(NESTED[:2]))},
        }
    )


def _files(bound: str, partition: object) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    common = {"spec-id": 0, "file-format": "parquet", "partition": [partition]}
    common |= {"file-size-in-bytes": 900, "record-count": 3}
    data = common | {"content": "data", "file-path": "a", "split-offsets": [4, 500]}
    for name in "column-sizes", "value-counts", "null-value-counts", "nan-value-counts":
        data[name] = {"keys": [2], "values": [1]}
    for name in "lower-bounds", "upper-bounds":
        data[name] = {"keys": [2], "values": [bound]}
    keys = common | {"content": "equality-deletes", "file-path": "k", "equality-ids": [1]}
    vector = common | {"content": "position-deletes", "file-path": "v", "file-format": "puffin"}
    vector |= {"referenced-data-file": "a", "content-offset": 4, "content-size-in-bytes": 40}
    return data | {"first-row-id": 5, "sort-order-id": 0}, [keys, vector]


def _residuals(value: object, transform: str, result: object) -> Iterator[object]:
    term = {"type": "transform", "transform": transform, "term": "c"}
    yield {
        "type": "or",
        "left": {"type": "not", "child": {"type": "lt", "term": "c", "value": value}},
        "right": {
            "type": "and",
            "left": {"type": "in", "term": "c", "values": [value]},
            "right": {"type": "is-null", "term": "n"}
            if result is None
            else {"type": "not-eq", "term": term, "value": result},
        },
    }
    reference = {"type": "reference", "id": 2}
    if transform.startswith("truncate"):
        function = {"catalog": "iceberg_functions", "identifier": ["truncate"]}
        reference = {"type": "apply", "function": function, "arguments": [1, reference]}
    yield {"type": "gt-eq", "left": reference, "right": {"type": "literal", "value": value}}


def task_seeds() -> Iterator[bytes]:
    golden = [json.loads(path.read_text()) for path in sorted(GOLDEN.glob("*.json"))]
    yield from map(compact, [*golden, golden[1:]])
    for kind, value, bound, transform, result in COLUMNS:
        data, deletes = _files(bound, result)
        schema = schema_of(field(2, "c", kind, default=value), *NESTED[: 3 * (kind == "int")])
        task = {"task-type": "file-scan-task", "schema": schema, "spec": spec_of(transform)}
        task |= {"data-file": data, "start": 0, "length": 900, "delete-files": deletes}
        for residual in _residuals(value, transform, result):
            yield compact(task | {"residual-filter": residual})


def rest_seeds() -> Iterator[bytes]:
    for kind, value, bound, transform, result in COLUMNS:
        data, deletes = _files(bound, result)
        tasks = [
            {"data-file": data, "delete-file-references": [0, 1], "residual-filter": residual}
            for residual in _residuals(value, transform, result)
        ]
        table = table_with(field(2, "c", kind), transform)
        table["snapshots"][0]["summary"] = {"total-equality-deletes": "0"}
        page = {"file-scan-tasks": tasks, "delete-files": deletes, "plan-tasks": ["next"]}
        yield compact(page | {"metadata": table, "filter": f"c >= '{value}' or n in (1, 2)"})
    keys = {"s3.access-key-id": "id", "s3.secret-access-key": "a long secret"}
    azure = {"adls.sas-token.account": "sig=x", "adls.token": "bearer", "gcs.oauth2.token": "t"}
    grants = [{"prefix": "s3a://b/t", "config": keys}, {"prefix": "abfs", "config": azure}]
    yield compact({"config": keys | azure, "storage-credentials": grants})
    login = {"credential": "id:a long secret", "oauth2-server-uri": "/tokens", "scope": "all"}
    yield compact({"defaults": login, "overrides": {"prefix": "p", "auth.type": "oauth2"}})
    listing = {"namespaces": [["a"], ["a", 'b."c"']], "identifiers": [{"name": "t/u"}]}
    yield compact(listing)
    pages = [listing | {"next-page-token": "2"}, listing, listing, {"status": 400}]
    yield compact(listing | {"pages": pages})
    yield compact({"error": {"type": "Refused", "message": "a-secret-token is old", "code": 401}})
