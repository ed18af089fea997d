from lab.playbook import finding_ids


def test_each_stage_took_its_reboot(machine):
    # One into OFED before the driver role, and one to be rid of nouveau.
    assert machine.boots() == 3


def test_gpudirect_works(node, machine, converged):
    assert node.file("/sys/module/nvidia_peermem/initstate").content_string == "live\n"
    assert node.file("/etc/nccl.conf").contains("^NCCL_IB_HCA==mlx5_0:1,mlx5_2:1$")
    assert finding_ids(converged, machine.name, "error") == set()
