"""The jobs of the suite `peers`, each named by its table and what is done with it."""

from datetime import date

import polars as pl
from polars import col

from bench.peers.question import Question, load

_DISCOUNTED = col("l_extendedprice") * (1 - col("l_discount"))
_Q1 = (
    "SELECT l_returnflag, l_linestatus, sum(l_quantity) AS quantity,"
    " sum(l_extendedprice) AS price, sum(l_extendedprice * (1 - l_discount)) AS discounted,"
    " sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) AS charge, count(*) AS n FROM {t}"
    " WHERE l_shipdate <= CAST('1998-09-02' AS DATE) GROUP BY l_returnflag, l_linestatus"
)
Q1 = Question(
    _Q1,
    lambda rows: (
        rows.filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            col("l_quantity", "l_extendedprice").sum(),
            discounted=_DISCOUNTED.sum(),
            charge=(_DISCOUNTED * (1 + col("l_tax"))).sum(),
            n=pl.len(),
        )
    ),
    # Its decimals cannot hold the product of three.
    daft=_Q1.replace("(1 + l_tax)", "(1 + CAST(l_tax AS DOUBLE))"),
)


def _lookup(column: str, value: int, columns: str = "*") -> Question:
    return Question(
        f"SELECT {columns} FROM {{t}} WHERE {column} = {value}",
        lambda rows: rows.filter(col(column) == value).select(columns.split(",")),
    )


def _substring(column: str, text: str, summed: str) -> Question:
    return Question(
        f"SELECT count(*), sum({summed}) AS total FROM {{t}} WHERE {column} LIKE '%{text}%'",
        lambda rows: rows.filter(col(column).str.contains(text, literal=True)).select(
            pl.len(), col(summed).sum()
        ),
    )


JOBS = {
    "lineitem-load": load(),
    "lineitem-aggregate": Q1,
    "lineitem-lookup": _lookup("l_orderkey", 500_001),
    "lineitem-substring": _substring("l_comment", "special requests", "l_quantity"),
    "lineitem-top": Question(
        "SELECT * FROM {t} ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 10",
        lambda rows: rows.sort(
            "l_extendedprice", "l_orderkey", "l_linenumber", descending=[True, False, False]
        ).head(10),
    ),
    "lineitem-export": load(exports=True),
    "events-load": load(),
    "events-aggregate": Question(
        "SELECT kind, count(*), max(visitor.place.lat) AS north FROM {t} GROUP BY kind",
        lambda rows: rows.group_by("kind").agg(
            pl.len(), col("visitor").struct.field("place").struct.field("lat").max()
        ),
    ),
    "events-lookup": _lookup("id", 43_210, "id,time,session,url,message,tags"),
    "events-substring": _substring("message", "word-8191", "id"),
    "embeddings-load": load(),
    "wide-columns": load("c0,c101,c203,c304,c497"),
    "small-aggregate": Q1,
    "upserts-aggregate": Question(
        "SELECT count(*), sum(n) AS total FROM {t}",
        lambda rows: rows.select(pl.len(), col("n").sum()),
    ),
}
