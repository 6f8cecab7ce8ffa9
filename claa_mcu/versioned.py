"""Reads our TOML and JSON files, each of which states its format."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from claa_mcu.errors import ClaaError

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(path: Path, kind: type[T], newest: int, decode: Callable[..., Any], way_out: str) -> T:
    """Check the format first, so that a newer file is called newer and not damaged."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if decode(text, type=_Versioned).format > newest:
            raise ClaaError(f"{path} was written for a newer claa-mcu; upgrade claa-mcu to read it")
        return decode(text, type=kind)
    except UnicodeDecodeError as error:
        raise ClaaError(f"{path} is not UTF-8 text; {way_out}") from error
    except msgspec.DecodeError as error:
        raise ClaaError(f"{path}: {error}; {way_out}") from error
