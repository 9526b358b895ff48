"""Rows as a Polars LazyFrame, with what a query needs pushed down."""

from collections.abc import Iterator

import polars as pl
from polars.io.plugins import register_io_source

from calve._polars_filter import cover
from calve._reader import ReadOptions, Source


def lazy_frame(source: Source, options: ReadOptions) -> pl.LazyFrame:
    schema = pl.DataFrame(source._no_rows()).schema
    # To count rows, Polars asks for the column that is cheapest to hold. This one is never read.
    filler = "calve's row count"
    while filler in schema:
        filler += "_"

    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = [*schema, filler] if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        needed = [name for name in dict.fromkeys([*wanted, *tested]) if name != filler]
        pushed = None
        # Polars takes the rows first and filters them after.
        if predicate is not None and rows is None:
            covered = cover(predicate, source._no_rows().fields())
            pushed = covered.true
            # The filler then shows that the columns are asked for only to be tested.
            is_count = columns is not None and {*columns} == {*tested, filler}
            if is_count and not covered.doubt and source._applies(pushed):
                needed, predicate = [], None
        # Polars numbers and slices rows on the understanding that their order is fixed.
        chosen: ReadOptions = {"ordered": True, "batch_size": size, **options}
        # Polars does not tell of a head after a filter, which must not wait for a batch to fill.
        chosen.setdefault("full_batches", predicate is None)
        with source._read_at_least(needed, pushed, rows, chosen) as reader:
            for batch in reader._native_batches():
                frame = pl.DataFrame(batch) if needed else pl.DataFrame(height=len(batch))
                if unread := [name for name in wanted if name not in needed]:
                    frame = frame.with_columns(pl.lit(None, schema.get(n)).alias(n) for n in unread)
                if rows is not None:
                    frame = frame.head(rows)
                    rows -= frame.height
                if predicate is not None:
                    frame = frame.filter(predicate)
                if frame.columns != wanted:
                    # Not select(), which takes a name such as ^a$ for a pattern.
                    frame = pl.DataFrame(list(map(frame.get_column, wanted)), height=frame.height)
                yield frame
                if rows == 0:
                    return

    return register_io_source(frames, schema={**schema, filler: pl.Null}, is_pure=True).drop(filler)
