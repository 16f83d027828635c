"""A netCDF file with a checksum. HDF5 crashes on a failed write and can hang on a damaged file, so it sees neither."""

import hashlib
import io
import mmap
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, BinaryIO

import h5py
import xarray as xr

_MARK = b"\nhawkdove sha256 "
_TRAILER = len(_MARK) + 64
_BLOCK = 2**20


class _Unfailing(io.RawIOBase):
    """A file that goes on in memory once the disk refuses a write, and keeps the error for later."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: OSError | None = None

    def _spill(self, error: OSError, at: int) -> None:
        self._file.seek(0)
        self._file, self.error = io.BytesIO(self._file.read()), error
        self._file.seek(at)

    def write(self, data: Any) -> int:
        at, whole = self._file.tell(), memoryview(data).cast("B")
        try:
            done = 0
            while done < len(whole):
                done += self._file.write(whole[done:])
        except OSError as error:
            self._spill(error, at)
            self._file.write(whole)
        return len(whole)

    def truncate(self, size: int | None = None) -> int:
        try:
            return self._file.truncate(size)
        except OSError as error:
            self._spill(error, self._file.tell())
            return self._file.truncate(size)

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        memoryview(buffer).cast("B")[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)


def _trailer(file: BinaryIO, size: int) -> bytes:
    """The checksum of a file's first ``size`` bytes, after which it leaves the file."""
    sha = hashlib.sha256()
    file.seek(0)
    for at in range(0, size, _BLOCK):
        sha.update(file.read(min(_BLOCK, size - at)))
    return _MARK + sha.hexdigest().encode()


def write(tree: xr.DataTree, path: Path) -> None:
    """Write the tree and then its checksum, which netCDF's readers ignore."""
    with path.open("w+b", buffering=0) as disk, ThreadPoolExecutor(1) as thread:
        file = _Unfailing(disk)
        # Ctrl-C reaches only the main thread, where HDF5 would take it for a failed write.
        thread.submit(tree.to_netcdf, file, engine="h5netcdf").result()
    if file.error:
        raise file.error
    with path.open("r+b") as written:
        written.write(_trailer(written, path.stat().st_size))


def verify(path: Path) -> bool:
    """Whether the file has a checksum. Raises an error if that is wrong, or if the file is unsafe to open."""
    size = max(path.stat().st_size - _TRAILER, 0)
    with path.open("rb") as file:
        file.seek(size)
        if (trailer := file.read()).startswith(_MARK):
            if trailer != _trailer(file, size):
                raise ValueError("The checksum does not match.")
            return True
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            for start in [heap.start() for heap in re.finditer(b"GCOL\x01", content)]:
                _walk_heap(content, start)
    with h5py.File(path) as root:  # h5netcdf prints a traceback if it is the one to find a broken root
        dict(root.attrs)
    return False


def _walk_heap(content: mmap.mmap, start: int) -> None:
    """HDF5 keeps strings in global heaps, and loops for ever on one whose objects do not fill it."""
    at, end = start + 16, start + struct.unpack_from("<Q", content, start + 8)[0]
    while at + 16 <= end:
        index, size = struct.unpack_from("<H6xQ", content, at)
        step = 16 + -(-size // 8) * 8 if index else size  # object 0 is the free space, and counts its header
        at += step
        if not step or at > end:
            raise ValueError("A heap of strings is broken.")
