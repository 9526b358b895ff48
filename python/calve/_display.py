"""How tables and explanations look at a prompt and in a notebook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from calve import _calve
from calve._arguments import filled

_MOST_COLUMNS = 100


class Explanation(str):
    """The text of `Scan.explain`, which a prompt shows as it would be printed."""

    _json: str

    def to_json(self) -> str:
        """The same for programs, as `calve explain --format json` gives it."""
        return self._json

    def __repr__(self) -> str:
        return self.rstrip("\n")


@dataclass(frozen=True)
class Overview:
    """What a table shows of itself. All its text may be a stranger's."""

    title: str
    facts: Mapping[str, str]
    columns: Sequence[Sequence[str]]
    """A name, a type and a comment each."""

    @staticmethod
    def of(table: _calve.Table) -> Overview:
        """From the metadata file alone, so it asks nothing of a store."""
        summary = {
            row[0]: row[1] for row in table.inspect("summary", _calve.InspectOptions()).texts()
        }
        facts = {
            "format version": summary["format_version"],
            "partitioned by": summary["partition_spec"] or "nothing",
            "sorted by": summary["sort_order"] or "nothing",
            "snapshot": _snapshot(summary),
            "size": _size(summary),
        }
        wanted = filled(_calve.InspectOptions(), columns=["name", "type", "required", "doc"])
        columns = [
            (name, f"{kind} not null" if required == "true" else kind, doc)
            for name, kind, required, doc in table.inspect("schema", wanted).texts()
        ]
        return Overview(table.metadata_location, facts, columns)

    def text(self) -> str:
        facts = _aligned([(f"{name}:", _visible(value)) for name, value in self.facts.items()])
        columns = _aligned(self._shown_columns())
        lines = [f"calve.Table {_visible(self.title)}", *facts, "  columns:"]
        return "\n".join([*lines, *(f"  {line}" for line in columns)])

    def html(self) -> str:
        facts = "".join(_row("td", (name, _visible(value))) for name, value in self.facts.items())
        columns = "".join(_row("td", column) for column in self._shown_columns())
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>calve.Table</b> '
            f"<code>{escape(_visible(self.title))}</code><table>{facts}</table>"
            f"<table><thead>{_row('th', ('column', 'type', 'comment'))}</thead>"
            f"<tbody>{columns}</tbody></table></div>"
        )

    def _shown_columns(self) -> list[Sequence[str]]:
        shown: list[Sequence[str]] = [list(map(_visible, c)) for c in self.columns[:_MOST_COLUMNS]]
        rest = len(self.columns) - len(shown)
        return [*shown, (f"and {rest:,} more", "", "")] if rest else shown


def rounded(count: float, space: str = "") -> str:
    """999, 1.2k, 34.5M."""
    if count < 1000:
        return f"{count}{space}"
    prefixes = "kMGTPE"
    while (count := count / 1000) >= 999.95 and prefixes[1:]:
        prefixes = prefixes[1:]
    return f"{count:.1f}{space}{prefixes[0]}"


def _snapshot(summary: Mapping[str, str]) -> str:
    parts = (summary[key] for key in ("snapshot_id", "operation", "committed_at"))
    return ", ".join(filter(None, parts)) or "none"


def _size(summary: Mapping[str, str]) -> str:
    """As the writer recorded it, which it need not have."""
    if not summary["snapshot_id"]:
        return "empty"
    keys = ("total_records", "total_data_files", "total_delete_files", "total_files_size")
    rows, files, deletes, size = (_total(summary[key]) for key in keys)
    parts = [
        rows is not None and _counted(rows, "row") + (" before deletes" if deletes != 0 else ""),
        files is not None and _counted(files, "data file"),
        deletes and _counted(deletes, "delete file"),
        size is not None and f"{rounded(size, ' ')}B",
    ]
    return ", ".join(part for part in parts if isinstance(part, str)) or "not recorded"


def _total(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 20 else None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _visible(text: str) -> str:
    """With no character that would steer a terminal or start a line."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in rows]


def _row(tag: str, cells: Sequence[str]) -> str:
    tagged = (f'<{tag} style="text-align: left">{escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{''.join(tagged)}</tr>"
