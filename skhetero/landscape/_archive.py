"""Writing a NumPy archive without loss, and reading one that cannot be trusted."""

import math
import os
import shutil
import uuid
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from .._core.checks import check_memory
from .._core.typing import Array


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Write the whole archive before it replaces any file, whose permissions it keeps."""
    if not path.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written: its folder does not exist.")
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            np.savez_compressed(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    with archive.open(entry) as file:
        is_short = npy.read_magic(file) == (1, 0)
        read_header = (
            npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        )
        shape, _, dtype = read_header(file)
        if dtype.kind not in "iuf":
            raise ValueError(f"{entry.filename} does not hold numbers")
        size, held = math.prod(shape) * dtype.itemsize, entry.file_size - file.tell()
        # Deflate packs at most 1,032 bytes into one.
        if size != held or size > 1032 * entry.compress_size:
            raise ValueError(f"{entry.filename} is too short for its shape {shape}")
        file.seek(0)
        return npy.read_array(file)


def read_arrays(file: IO[bytes], names: list[str] | None = None) -> dict[str, Array]:
    """The named arrays, or all. Their shapes are checked before memory is taken."""
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        entries = {e.filename.removesuffix(".npy"): e for e in archive.infolist()}
        if sum(entry.compress_size for entry in entries.values()) > size:
            raise ValueError("its entries are larger than the file")
        total = sum(entry.file_size for entry in entries.values())
        check_memory(total, "Opening the file", "No landscape is so large")
        return {name: _read_array(archive, entries[name]) for name in names or entries}
