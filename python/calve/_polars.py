"""Rows as a Polars LazyFrame, with what a query needs pushed down."""

from collections.abc import Iterator

import polars as pl
from polars.io.plugins import register_io_source

from calve._polars_filter import cover
from calve._reader import ReadOptions, Source


def lazy_frame(source: Source, options: ReadOptions) -> pl.LazyFrame:
    def frames(
        columns: list[str] | None, predicate: pl.Expr | None, rows: int | None, size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = source.schema.names if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        needed = list(dict.fromkeys([*wanted, *tested]))
        # Polars takes the rows first and filters them after.
        pushed = (
            None if predicate is None or rows is not None else cover(predicate, source.schema).true
        )
        # Polars numbers and slices rows on the understanding that their order is fixed.
        chosen: ReadOptions = {"ordered": True, "batch_size": size, **options}
        with source._read_at_least(needed, pushed, rows, chosen) as reader:
            for batch in reader:
                frame = pl.DataFrame(batch.select(needed)[:rows])
                rows = None if rows is None else rows - frame.height
                if predicate is not None:
                    frame = frame.filter(predicate)
                # Not select(), which takes a name such as ^a$ for a pattern.
                yield frame if wanted == needed else pl.DataFrame(map(frame.get_column, wanted))
                if rows == 0:
                    return

    schema = pl.DataFrame(source.schema.empty_table()).schema
    return register_io_source(frames, schema=schema, is_pure=True)
