"""The grammar of partitions.conf. OpenSM answers an error in it by opening the whole fabric, and runs on."""

from __future__ import annotations

import re

from ....module_utils._gpufabric.common import InputError

_NUMBER = r"(?:0x[0-9a-fA-F]+|[0-9]+)"
_MEMBERSHIP = r"(?:full|limited|both)"
_FLAG = rf"(?:ipoib|indx0|defmember={_MEMBERSHIP}|(?:rate|mtu|sl|scope|Q_Key|TClass|FlowLabel)={_NUMBER})"
_HEAD = re.compile(rf"[\w.-]+={_NUMBER}(?:,{_FLAG})*")
_MEMBER = re.compile(rf"(?:{_NUMBER}|ALL|ALL_CAS|ALL_SWITCHES|ALL_ROUTERS|SELF)(?:={_MEMBERSHIP})?")
_LONGEST_LINE = 1000


def validate(text: str) -> None:
    """Refuse a partitions.conf that OpenSM might misread.

    Stricter than OpenSM: each partition has a name and a key, and its head stands on one line.
    """
    is_open, number = False, 0
    for number, line in enumerate(text.split("\n"), 1):
        rest = re.sub(r"[ \t]*([=,:;])[ \t]*", r"\1", line.partition("#")[0].strip(" \t"))
        if not rest:
            continue
        if not is_open:
            head, colon, rest = rest.partition(":")
            if not (colon and _HEAD.fullmatch(head)):
                raise _refusal(number, line, "does not start a partition, as NAME=KEY[, FLAG]: does")
        is_open = not rest.endswith(";")
        members = filter(None, rest.removesuffix(";").split(","))
        if len(line) > _LONGEST_LINE or not all(map(_MEMBER.fullmatch, members)):
            raise _refusal(number, line, "is no short list of members")
    if is_open:
        raise _refusal(number, "", "ends the file, and the last partition has no semicolon")


def _refusal(number: int, line: str, problem: str) -> InputError:
    return InputError(
        f"Line {number} of partitions.conf ({line[:60]!r}) {problem}. OpenSM would open the whole fabric, so it is not"
        " written. Correct partitions.conf.j2 in rdma_templates_dir."
    )
