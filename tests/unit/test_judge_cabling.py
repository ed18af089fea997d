"""The filter, on what ibnetdiscover printed for four hosts, of which gpu03 has two cables swapped."""

import pytest
from ansible.errors import AnsibleFilterError

from plugins.filter.judge_cabling import judge_cabling

SWAP = ("rail_miscabled", "gpu03 mlx5_1, gpu03 mlx5_2")


@pytest.fixture
def text(samples):
    return (samples / "ibsim/ibnetdiscover.txt").read_text()


def found(*given):
    return [(item["id"], item["subject"]) for item in judge_cabling(*given)["findings"]]


def test_the_swap_is_found_however_the_text_was_pasted(text):
    assert found(text) == [SWAP]
    pasted = f"root@gpu01:~# ibnetdiscover\n{text.expandtabs()}root@gpu01:~# ".replace("\n", "\r\n")
    assert judge_cabling(pasted) == judge_cabling(text)


def test_text_that_is_cut_anywhere_is_refused_by_its_line(text):
    for end in range(text.index("vendid"), text.rindex("4xHDR"), 37):
        with pytest.raises(AnsibleFilterError, match=r"Line \d+|is empty"):
            judge_cabling(text[: end + 1])


def test_foreign_text_and_a_second_run_are_refused_by_their_line(text):
    with pytest.raises(AnsibleFilterError, match=r"Line 1 .*CA 'mlx5_0'"):
        judge_cabling("CA 'mlx5_0'\n  Port 1:")
    with pytest.raises(AnsibleFilterError, match=rf"Line {len(text.splitlines()) + 10} .*second time"):
        judge_cabling(text + text)


def test_adapters_that_name_no_host_are_not_passed_in_silence(text):
    assert found(text.replace("gpu03 mlx5_", "MT4129 ConnectX7 Mellanox ")) == [("unreadable", "node descriptions")]


def test_a_declared_map_overrules_the_majority_and_names_what_is_absent(text):
    declared = {"gpu03": {"mlx5_1": "leaf02", "mlx5_2": "leaf01"}, "gpu09": {"mlx5_0": "leaf00"}}
    assert found(text, declared) == [("rail_missing", "gpu09 mlx5_0")]
    with pytest.raises(AnsibleFilterError, match="each host a mapping"):
        judge_cabling(text, {"gpu03": "leaf02"})
