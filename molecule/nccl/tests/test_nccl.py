def test_our_keys_come_first_and_the_others_are_kept(node):
    lines = node.file("/etc/nccl.conf").content_string.splitlines()
    assert [line for line in lines if "=" in line] == ["NCCL_IB_HCA=mlx5", "NCCL_IB_GID_INDEX=3", "NCCL_DEBUG=WARN"]
    assert "# For the profiler." in lines


def test_the_old_file_is_backed_up_once(node):
    assert node.check_output("cat /etc/nccl.conf.*~") == "# For the profiler.\nNCCL_DEBUG=WARN"
