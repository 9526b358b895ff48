"""What a dashboard asks of the table of bench/tables/events.py, in each engine's words."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

import polars as pl
from polars import col

from bench.peers.question import Question

DAY, HOUR = date(2025, 1, 1), datetime(2025, 1, 1, 5, tzinfo=UTC)
SINCE = HOUR + timedelta(minutes=30)
TOTAL = "SELECT count(*), sum(user_id) FROM {t} WHERE "


def _total(test: pl.Expr) -> Callable[[pl.LazyFrame], pl.LazyFrame]:
    return lambda rows: rows.filter(test).select(pl.len(), col("user_id").sum())


def _by_metadata(test: str, start: datetime, hours: int) -> Question:
    end = start + timedelta(hours=hours)
    plain = f"ts >= '{start:%F %T}' AND ts < '{end:%F %T}'"
    return Question(TOTAL + test, _total(col("ts").is_between(start, end, "left")), TOTAL + plain)


def _by_day(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.group_by(col("ts").dt.date()).len()


_BY_DAY = "SELECT ts::date AS day, count(*) FROM {t} GROUP BY day"
COUNT = "count of files"
QUESTIONS = {
    "extremes and count": Question(
        "SELECT min(ts), max(ts), count(*) FROM {t}",
        lambda rows: rows.select(first=col("ts").min(), last=col("ts").max(), rows=pl.len()),
    ),
    "latest ten": Question(
        "SELECT * FROM {t} ORDER BY ts DESC LIMIT 10",
        lambda rows: rows.sort("ts", descending=True).head(10),
    ),
    "dearest ten": Question(
        "SELECT * FROM {t} ORDER BY price DESC, id LIMIT 10",
        lambda rows: rows.sort("price", "id", descending=[True, False]).head(10),
    ),
    "count since": Question(
        f"SELECT count(*) FROM {{t}} WHERE ts >= '{SINCE:%F %T}'",
        lambda rows: rows.filter(col("ts") >= SINCE).select(pl.len()),
    ),
    "count by date": Question(_BY_DAY, _by_day),
    "count by partition": Question(
        "SELECT _partition.ts_day AS day, count(*) FROM {t} GROUP BY day", _by_day, _BY_DAY
    ),
    "one date": Question(f"{TOTAL}ts::date = '{DAY}'", _total(col("ts").dt.date() == DAY)),
    "one year": Question(
        f"{TOTAL}year(ts) = 2024",
        _total(col("ts").dt.year() == DAY.year - 1),
        clickhouse=f"{TOTAL}toYear(ts) = 2024",
    ),
    "one partition": _by_metadata(f"_partition.ts_day = '{DAY}'", HOUR.replace(hour=0), 24),
    "one file": _by_metadata("_file = '{file}'", HOUR, 1),
    "last three hours": Question(
        TOTAL + "ts > (SELECT max(ts) FROM {t}) - INTERVAL 3 HOUR",
        _total(col("ts") > col("ts").max() - timedelta(hours=3)),
    ),
    "text anywhere": Question(
        TOTAL + "page LIKE '%item-49%'", _total(col("page").str.contains("item-49", literal=True))
    ),
    COUNT: Question("SELECT count(*) FROM {t}", lambda rows: rows.select(pl.len())),
}
