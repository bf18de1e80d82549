"""Whether a folder is on a disk of this machine. A shared volume can stall, so only threads may touch it."""

import asyncio
from pathlib import Path

import psutil

LOCAL = {"apfs", "btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}

_known: dict[Path, bool] = {}


async def is_local(folder: Path) -> bool:
    if folder not in _known:
        _known[folder] = await asyncio.to_thread(_file_system_of, folder) in LOCAL
    return _known[folder]


def _file_system_of(folder: Path) -> str:
    mounts = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    real = folder.resolve()
    return next((mounts[each] for each in [real, *real.parents] if each in mounts), "")
