"""PyIceberg catalogs for generated tables."""

from pathlib import Path

from pyiceberg.catalog.sql import SqlCatalog

NAMESPACE = "db"


def new_catalog(folder: Path, warehouse: str | None = None, **properties: str) -> SqlCatalog:
    """A SQLite catalog in `folder` with the namespace `db`; tables go there too by default."""
    folder.mkdir(parents=True, exist_ok=True)
    catalog = SqlCatalog(
        "default",
        uri=f"sqlite:///{folder}/catalog.db",
        warehouse=warehouse or f"file://{folder}",
        **properties,
    )
    catalog.create_namespace(NAMESPACE)
    return catalog
