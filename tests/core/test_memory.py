"""The memory limits of control groups, on made-up /proc and /sys trees."""

import pytest

from skhetero._core import memory
from skhetero._core.checks import check_memory

GB = 10**9
V1, V2 = "memory.limit_in_bytes", "memory.max"
V1_UNLIMITED = 9223372036854771712


def make_tree(root, membership, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")


CASES = {
    "v2, own group": ("0::/job/step", {f"job/step/{V2}": GB, f"job/{V2}": 2 * GB}, GB),
    "v2, ancestor": ("0::/job/step", {f"job/step/{V2}": "max", f"job/{V2}": GB}, GB),
    "v2, container": ("0::/", {V2: GB}, GB),
    "v2, colon in the name": ("0::/pod:a", {f"pod:a/{V2}": GB}, GB),
    "v2, other groups": (
        "0::/job",
        {f"job/{V2}": "max", f"other/{V2}": GB, f"job/child/{V2}": GB},
        float("inf"),
    ),
    "v1, Slurm": (
        "5:cpu,cpuacct:/other\n4:memory:/slurm/job_7/step_0\n0::/",
        {
            f"memory/{V1}": V1_UNLIMITED,
            f"memory/other/{V1}": GB,
            f"memory/slurm/job_7/{V1}": 2 * GB,
            f"memory/slurm/job_7/step_0/{V1}": V1_UNLIMITED,
        },
        2 * GB,
    ),
    "v1, joint controllers": ("4:cpu,memory:/job", {f"memory/job/{V1}": GB}, GB),
    "v1, container with the host's path": (
        "4:memory:/docker/abc",
        {f"memory/{V1}": GB},
        GB,
    ),
    "nothing mounted": ("0::/job", {}, float("inf")),
}


@pytest.mark.parametrize(("membership", "limits", "lowest"), CASES.values(), ids=CASES)
def test_the_lowest_limit_over_the_process_counts(tmp_path, membership, limits, lowest):
    make_tree(tmp_path, membership, limits)
    assert memory._cgroup_limit(tmp_path) == lowest


def test_a_system_without_control_groups_has_no_limit(tmp_path):
    assert memory._cgroup_limit(tmp_path) == float("inf")


def test_a_job_over_its_groups_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_ROOT", tmp_path)
    make_tree(tmp_path, "0::/job/step", {f"job/{V2}": "max"})
    check_memory(2e8, "The job", "Shrink it.")
    make_tree(tmp_path, "0::/job/step", {f"job/{V2}": 10**8})
    with pytest.raises(ValueError, match=r"needs about 0\.2 GB .* Shrink it"):
        check_memory(2e8, "The job", "Shrink it.")
