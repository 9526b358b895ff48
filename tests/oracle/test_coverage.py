"""The random tables hold what the other tests are meant to try. Needs no calve."""

import json
import re
from pathlib import Path

import fastavro
import pyarrow.orc
import pyarrow.parquet

from tests.oracle.support.tables import Table


def words(text: str) -> set[str]:
    return {word.strip() for word in text.split(",")}


def files(tables: list[Table], pattern: str) -> list[Path]:
    return [path for table in tables for path in table.folder.glob(pattern)]


def test_there_are_enough_telling_filters(tables: list[Table]) -> None:
    cases = [case for table in tables for case in table.cases]
    filtered = [case for case in cases if any(a.startswith("--filter") for a in case["arguments"])]
    assert len(filtered) >= 200
    assert sum(0 < len(case["rows"]) < case["rows_before_filter"] for case in filtered) >= 150


def test_java_itself_reads_most_rows(tables: list[Table]) -> None:
    cases = [case for table in tables for case in table.cases]
    read = sum(case["rows_read_by_java"] for case in cases)
    assert read >= 0.4 * sum(case["rows_before_filter"] for case in cases)


def test_histories(tables: list[Table]) -> None:
    wanted = words(
        """upgrade to v2, upgrade to v3, compaction, compaction under a delete, manifest rewrite,
        rollback, upsert, null equality key, position delete in its data's commit,
        stored row lineage, partition field removed, partition source dropped,
        promote INTEGER, promote FLOAT, promote DECIMAL, add with default"""
    ) | {
        change + depth
        for change in ("add", "rename", "reorder", "promote", "drop and add again")
        for depth in ("", " in struct", " in list or map")
    }
    assert not wanted.difference(*(table.description["features"] for table in tables))


def test_cases(tables: list[Table]) -> None:
    wanted = words(
        """identity, bucket, truncate, year, month, day, hour, void, POSITION_DELETES in PUFFIN,
        global equality delete, partition equality delete, dropped equality key,
        nested equality key, promoted equality key, unselected equality key,
        IN, BETWEEN, LIKE, IS NAN, filter on nested"""
    )
    wanted |= {
        f"{content} in {file_format}"
        for content in ("DATA", "POSITION_DELETES", "EQUALITY_DELETES")
        for file_format in ("PARQUET", "ORC", "AVRO")
    }
    wanted |= {
        f"filter on {kind}"
        for kind in words(
            """BOOLEAN, INTEGER, LONG, FLOAT, DOUBLE, DATE, TIME, TIMESTAMP, TIMESTAMP_NANO, STRING,
            UUID, FIXED, BINARY, DECIMAL, STRUCT, LIST, MAP"""
        )
    }
    assert not wanted.difference(*(case["features"] for table in tables for case in table.cases))


def test_selections(tables: list[Table]) -> None:
    arguments = [a for table in tables for case in table.cases for a in case["arguments"]]
    wanted = words("--snapshot, --ref, --as-of, --since-snapshot, --skip-overwrites")
    assert wanted <= {argument.partition("=")[0] for argument in arguments}
    columns = {c for a in arguments if a.startswith("--columns") for c in re.split("[=,]", a)}
    metadata = words("_file, _pos, _spec_id, _partition, _row_id, _last_updated_sequence_number")
    assert metadata <= columns
    assert any("." in column for column in columns)


def test_types_and_values(tables: list[Table]) -> None:
    whole = [table.cases[0] for table in tables]
    schemas = json.dumps([case["schema"] for case in whole])
    assert set(re.findall(r'"type": "(\w+)', schemas)) >= words(
        """boolean, int, long, float, double, date, time, timestamp, timestamptz, timestamp_ns,
        timestamptz_ns, string, uuid, fixed, binary, decimal, unknown, variant, struct, list, map"""
    )
    assert re.search("geometry|geography", schemas)
    rows = json.dumps([case["rows"] for case in whole], ensure_ascii=False)
    year_1, year_9999 = ": -719162,", ": 253402300799999999,"
    for value in (": null", '"NaN"', '"-Infinity"', ": -0.0,", year_1, year_9999, "😀", "[]", "{}"):
        assert value in rows


def test_parquet_files(tables: list[Table]) -> None:
    footers = [pyarrow.parquet.read_metadata(path) for path in files(tables, "**/*data.parquet")]
    chunks = [f.row_group(0).column(i) for f in footers for i in range(f.num_columns)]
    assert sum(footer.num_row_groups > 1 for footer in footers) >= 20
    assert {chunk.compression for chunk in chunks} >= words("ZSTD, SNAPPY, GZIP, UNCOMPRESSED")
    # Java uses the first with version 1 pages and the others with version 2.
    encodings = words("PLAIN_DICTIONARY, RLE_DICTIONARY, DELTA_BINARY_PACKED, DELTA_BYTE_ARRAY")
    assert not encodings.difference(*(chunk.encodings for chunk in chunks))
    assert any(chunk.path_in_schema.endswith("typed_value") for chunk in chunks)
    features = {feature for table in tables for feature in table.description["features"]}
    assert features >= words("bloom filter, several pages")


def test_orc_and_avro_files(tables: list[Table]) -> None:
    stripes = [pyarrow.orc.ORCFile(path).nstripes for path in files(tables, "**/*data.orc")]
    assert sum(count > 1 for count in stripes) >= 10
    # The header and each block end with the same 16 bytes.
    contents = [path.read_bytes() for path in files(tables, "**/*data.avro")]
    assert any(content.count(content[-16:]) > 2 for content in contents)


def test_manifests(tables: list[Table]) -> None:
    headers = []
    for path in files(tables, "metadata/*-m0.avro"):
        with path.open("rb") as file:
            headers.append(fastavro.reader(file).metadata)
    assert {h.get("avro.codec") for h in headers} >= words("deflate, zstandard, snappy, null")
    assert {header["format-version"] for header in headers} == {"1", "2", "3"}
    assert files(tables, "metadata/*.gz.metadata.json")
