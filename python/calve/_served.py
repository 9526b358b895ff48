"""A table of a Flight server, in the place of the native module's table and scan."""

from __future__ import annotations

import json
import os
import pathlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from calve import _calve
from calve._arguments import filled
from calve._display import Overview
from calve.errors import InvalidError, UnsupportedError

Local = TypeVar("Local", _calve.Table, _calve.Scan)

_SETTINGS = ("token", "tls-ca", "server-timeout")
_DAY = 86400


def is_served(location: str) -> bool:
    return location.startswith(("grpc://", "grpc+tcp://", "grpc+tls://"))


def local(native: Local | ServedTable | ServedScan, needed_by: str) -> Local:
    if isinstance(native, ServedTable | ServedScan):
        raise UnsupportedError(
            f"{needed_by} needs the table's own files, and a Flight server gives only rows; open "
            "the table by its location or its name"
        )
    return native


@dataclass(frozen=True)
class Address:
    uri: str
    token: str = field(repr=False)
    tls_roots: str
    timeout: int

    @staticmethod
    def of(uri: str, settings: Mapping[str, str]) -> Address:
        for name in settings.keys() - _SETTINGS:
            raise TypeError(
                f"{name} is the server's to set; a grpc:// table takes token, tls_ca and "
                "server_timeout"
            )
        timeout = settings.get("server-timeout", "20")
        if not (timeout.isdecimal() and 1 <= int(timeout) <= _DAY):
            raise InvalidError(
                f"server_timeout is {timeout}, but must be 1 to {_DAY} whole seconds"
            )
        roots = ""
        if (path := settings.get("tls-ca")) is not None:
            # Whoever gives this expects the token to be encrypted.
            if not uri.startswith("grpc+tls://"):
                raise InvalidError("tls_ca is for a grpc+tls:// table")
            # With none, the system's would be trusted instead.
            if not (roots := pathlib.Path(path).read_text(errors="replace").strip()):
                raise InvalidError(f"tls_ca: {path} is empty")
        token = settings.get("token", os.environ.get("CALVE_TOKEN", ""))
        return Address(uri, token, roots, int(timeout))

    def read(self, scan: _calve.ScanOptions, read: _calve.ReadOptions) -> _calve.Execution:
        return _calve.read_flight(self.uri, self.token, self.tls_roots, self.timeout, scan, read)

    def probe(self, scan: _calve.ScanOptions) -> _calve.Execution:
        """Has the schema and the snapshot of a scan, for which the server reads no manifest."""
        return self.read(_changed(scan, limit=0), _calve.ReadOptions())


class ServedTable:
    """The server opens its table anew for each plan. This stays at one snapshot all the same."""

    def __init__(self, address: Address) -> None:
        self.metadata_location = address.uri
        self._address = address
        probe = address.probe(_calve.ScanOptions())
        self._snapshot_id = _snapshot_of(probe)
        # A branch stays where it was first seen, so that a scan's count agrees with its rows.
        self._chosen: dict[object, int | None] = {}
        self._fields = probe.schema().fields()

    def scan(self, options: _calve.ScanOptions) -> ServedScan:
        probe = self._address.probe(options)
        choice = (options.snapshot_id, options.ref, options.as_of, options.timezone)
        is_current = choice[:3] == (None, None, None)
        snapshot_id = (
            self._snapshot_id
            if is_current
            else self._chosen.setdefault(choice, _snapshot_of(probe))
        )
        if snapshot_id != _snapshot_of(probe):
            probe = self._address.probe(_pinned(options, snapshot_id))
        return ServedScan(self._address, options, snapshot_id, probe.schema())

    def overview(self) -> Overview:
        snapshot = "none" if self._snapshot_id is None else str(self._snapshot_id)
        columns = [(name, extension or kind, "") for name, kind, extension, _ in self._fields]
        return Overview(self.metadata_location, {"snapshot": snapshot}, columns)


@dataclass(frozen=True)
class ServedScan:
    address: Address
    options: _calve.ScanOptions
    snapshot_id: int | None
    no_rows: _calve.Rows

    def schema(self) -> _calve.Rows:
        return self.no_rows

    def read(self, read: _calve.ReadOptions) -> _calve.Execution:
        # Only a scan that names no snapshot has the table's latest columns, so that is tried first.
        for options in self.options, _pinned(self.options, self.snapshot_id):
            execution = self.address.read(options, read)
            is_there = options is not self.options or _snapshot_of(execution) == self.snapshot_id
            if is_there and execution.schema().fields() == self.no_rows.fields():
                return execution
        raise InvalidError(
            f"{self.address.uri}: the table's columns have changed since this scan was made; "
            "refresh() the table, and make the scan again"
        )


def _snapshot_of(execution: _calve.Execution) -> int | None:
    snapshot_id: int | None = json.loads(execution.metrics()).get("snapshot_id")
    return snapshot_id


def _pinned(options: _calve.ScanOptions, snapshot_id: int | None) -> _calve.ScanOptions:
    if snapshot_id is None:
        return _changed(options, limit=0)
    return _changed(options, snapshot_id=snapshot_id, ref=None, as_of=None)


def _changed(options: _calve.ScanOptions, **changes: object) -> _calve.ScanOptions:
    members = {name: getattr(options, name) for name in dir(options) if not name.startswith("_")}
    return filled(_calve.ScanOptions(), **members | changes)
