"""Writes the sample table of ./dev demo. Usage: python -m tools.tables.sample FOLDER"""

import random
import shutil
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyiceberg.transforms import DayTransform

from tools.tables.catalog import NAMESPACE, new_catalog

SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("started_at", pa.timestamp("us", "UTC")),
        ("city", pa.string()),
        ("pickup", pa.struct([("zone", pa.string()), ("stand", pa.int32())])),
        ("distance_km", pa.float64()),
        ("fare", pa.decimal128(7, 2)),
        ("tip", pa.decimal128(7, 2)),
    ]
)
CITIES = ("Bergen", "Nuuk", "Reykjavík", "Tromsø")
ZONES = ("airport", "centre", "harbour", "university")
FIRST_DAY = datetime(2026, 3, 1, tzinfo=UTC)
SNAPSHOTS = 3
DAYS_PER_SNAPSHOT = 2
TRIPS_PER_DAY = 2000


def _trip(number: int, chance: random.Random) -> dict[str, object]:
    distance = round(chance.lognormvariate(1.2, 0.7), 1)
    cents = 450 + round(distance * 210)
    return {
        "id": number + 1,
        "started_at": FIRST_DAY + timedelta(seconds=number * 86_400 // TRIPS_PER_DAY),
        "city": chance.choice(CITIES),
        "pickup": {"zone": chance.choice(ZONES), "stand": chance.randint(1, 12)},
        "distance_km": distance,
        "fare": Decimal(cents).scaleb(-2),
        "tip": Decimal(cents // 10).scaleb(-2) if chance.random() < 0.4 else None,
    }


def write_sample(folder: Path) -> None:
    """Made-up taxi trips, partitioned by day, in three appends, the first of them tagged `monday`.

    Replaces `folder`.
    """
    shutil.rmtree(folder, ignore_errors=True)
    chance = random.Random(1)
    with tempfile.TemporaryDirectory() as scratch, new_catalog(Path(scratch)) as catalog:
        table = catalog.create_table(f"{NAMESPACE}.trips", SCHEMA, location=f"file://{folder}")
        with table.update_spec() as spec:
            spec.add_field("started_at", DayTransform(), "day")
        size = DAYS_PER_SNAPSHOT * TRIPS_PER_DAY
        for first in range(0, SNAPSHOTS * size, size):
            trips = [_trip(number, chance) for number in range(first, first + size)]
            table.append(pa.Table.from_pylist(trips, SCHEMA))
        table.manage_snapshots().create_tag(table.snapshots()[0].snapshot_id, "monday").commit()
        table.refresh()
    # The catalog is gone, so leave the pointer that a table without one has.
    current = Path(table.metadata_location).name.removesuffix(".metadata.json")
    (folder / "metadata/version-hint.text").write_text(current)


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]).absolute())
