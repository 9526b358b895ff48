"""What calve raises. Each class is also the built-in exception that fits it."""


class CalveError(Exception):
    """The base of every failure of calve's."""


class InvalidError(CalveError, ValueError):
    """A bad argument, such as a filter or an unknown column; or a damaged table."""


class StorageError(CalveError, OSError):
    """A disk, an object store or a catalog failed, after any retries."""


class NotFoundError(StorageError, FileNotFoundError):
    """A table, or one of its files, does not exist."""


class AccessDeniedError(StorageError, PermissionError):
    """A disk, an object store or a catalog refused the credentials."""


class UnsupportedError(CalveError, NotImplementedError):
    """The table or the request uses something that calve does not read."""


class CapacityError(CalveError, MemoryError):
    """The work does not fit the memory limit, the machine or an Arrow array."""


class CancelledError(CalveError):
    """A reader was read after it had been closed or interrupted."""


class CalveWarning(UserWarning):
    """calve made a choice on the caller's behalf, such as which metadata file to open."""
