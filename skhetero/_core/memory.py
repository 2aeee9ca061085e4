"""How much memory this process may still take."""

import math
from pathlib import Path, PurePosixPath

import psutil

_ROOT = Path("/")


def _read(path: Path) -> str:
    """The file's text, or none where the system lacks it or hides it."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def _cgroup_limit(root: Path) -> float:
    """The lowest memory limit of this process's control group and its ancestors."""
    limits = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # Version 2 has one tree for all of them.
            mount, name = "sys/fs/cgroup", "memory.max"
        elif "memory" in controllers.split(","):
            mount, name = "sys/fs/cgroup/memory", "memory.limit_in_bytes"
        else:
            continue
        # A container may be told the host's path, and see its own group at the top.
        group = PurePosixPath(path.lstrip("/"))
        limits += [_read(root / mount / g / name) for g in (group, *group.parents)]
    return min((int(limit) for limit in limits if limit.isdigit()), default=math.inf)


def free_memory() -> float:
    """The bytes left: on the machine, under `ulimit -v`, and in a container or job."""
    process = psutil.Process()
    used = process.memory_info()
    free = [psutil.virtual_memory().available, _cgroup_limit(_ROOT) - used.rss]
    if hasattr(process, "rlimit"):
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        free += [limit - used.vms] * (limit > 0)
    return max(min(free), 0)
