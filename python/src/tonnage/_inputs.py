"""Turns Python's values into the program's flags and files."""

from __future__ import annotations

import datetime
import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

File: TypeAlias = "str | os.PathLike[str]"
Document: TypeAlias = "File | Mapping[str, Any]"
Table: TypeAlias = "File | pd.DataFrame"

STDIN = "-"


class Inputs:
    """Keeps what has no file yet in a folder, under names that follow from the contents."""

    def __init__(self, folder: File, prefix: str = "", tables: Inputs | None = None) -> None:
        self.folder, self.prefix, self.tables = Path(folder), prefix, tables
        self.written: set[Path] = set()

    def file(self, text: str, suffix: str) -> str:
        data = text.encode()
        path = self.folder / f"{self.prefix}{hashlib.sha256(data).hexdigest()[:12]}{suffix}"
        self.written.add(path)
        self.folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return str(path)

    def table(self, frame: pd.DataFrame) -> str:
        frame = frame.reset_index(drop=frame.index.names == [None] or frame.index.name in frame.columns)
        for name in frame.select_dtypes("timedelta"):
            frame[name] = frame[name].map(self.text, na_action="ignore")
        return (self.tables or self).file(frame.to_csv(index=False), ".csv")

    def plain(self, value: Any) -> Any:
        """Returns what JSON can hold for a value that it cannot."""
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, datetime.timedelta):
            return np.format_float_positional(value.total_seconds(), trim="-") + "s"
        if isinstance(value, datetime.date):
            return value.isoformat()
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):  # NumPy's arrays and numbers, and a Series
            return value.tolist()
        if hasattr(value, "to_csv"):
            return self.table(value)
        raise TypeError(f"tonnage cannot take a value of the type {type(value).__name__}")

    def json(self, value: Any) -> str:
        # YAML does not read the pairs of escapes that stand for a rare character in ASCII.
        return json.dumps(value, default=self.plain, ensure_ascii=False, allow_nan=False)

    def text(self, value: Any) -> str:
        if not isinstance(value, str | int | float | list | tuple | dict):
            value = self.plain(value)
        return value if isinstance(value, str) else self.json(value)

    def source(self, value: Document | Table) -> tuple[str, bytes]:
        """Returns the argument for a document or table, and the standard input that goes with it."""
        if isinstance(value, Mapping):
            return STDIN, self.json(value).encode() + b"\n"
        path = self.text(value)
        return os.path.join(os.curdir, path) if path == STDIN else path, b""

    def flags(self, options: Mapping[str, Any]) -> list[str]:
        """Writes each flag and its value as one argument, so that no value can pass for a flag."""
        flags = []
        for name, value in options.items():
            flag = "--" + name.replace("_", "-")
            if value is None or value is False:
                continue
            if value is True:
                flags.append(flag)
            elif isinstance(value, Mapping):
                pairs = [f"{key}={'' if item is None else self.text(item)}" for key, item in value.items()]
                flags += [f"{flag}={item}" for item in (pairs if name == "set" else [",".join(pairs)])]
            else:
                flags += [f"{flag}={self.text(item)}" for item in (value if isinstance(value, list | tuple) else [value])]
        return flags
