"""Stand-ins for mlxlink and ethtool, with the parts of their output that are judged."""

import json

from .shell import write

# As on a real link, FEC corrects many errors.
_COUNTERS = {"Raw Physical BER": "5E-10", "Effective Physical BER": "15E-255", "Effective Physical Errors": "0"}
_MODULE = {
    "Vendor Name": "ACME",
    "Vendor Part Number": "OSFP-400G-DR4",
    "Vendor Serial Number": "=2+2",
    "FW Version": "40.1.2",
    "Temperature [C]": "62 [-10..80]",
    "Rx Power Current [dBm]": "1.608,1.292,N/A,0.651 [-9.914..6.999]",
    "Rx LOS [per lane]": {"values": ["0", "0", "0", "0"]},
    "Module FW Fault": "0",
}
_TROUBLE = {"Status Opcode": "0", "Recommendation": "No issue was observed"}
ETHTOOL_MODULE = """\tIdentifier                                : 0x11 (QSFP28)
\tVendor name                               : ACME
\tVendor SN                                 : SN1
\tModule temperature                        : 41.25 degrees C / 106.25 degrees F
\tRcvr signal avg optical power(Channel 1)  : 0.7350 mW / -1.34 dBm
\tRcvr signal avg optical power(Channel 2)  : 0.0000 mW / -inf dBm
\tModule temperature high alarm             : Off
\tLaser rx power low alarm   (Chan 2)       : On
\tModule temperature high alarm threshold   : 75.00 degrees C / 167.00 degrees F
\tModule temperature low alarm threshold    : -5.00 degrees C / 23.00 degrees F
\tLaser rx power high alarm threshold       : 3.5481 mW / 5.50 dBm
\tLaser rx power low alarm threshold        : 0.0490 mW / -13.10 dBm
"""
ETHTOOL_STATISTICS = (
    "NIC statistics:\n rx_bits_phy: 1000000000000000\n rx_corrected_bits_phy: 90000\n rx_pcs_symbol_err_phy: 0\n"
)


def mlxlink_output(differences=None):
    sections = {"Physical Counters and BER Info": _COUNTERS, "Module Info": _MODULE, "Troubleshooting Info": _TROUBLE}
    output = {
        name: {key: (differences or {}).get(key, value) for key, value in own.items()} for name, own in sections.items()
    }
    return json.dumps({"result": {"output": output}, "status": {"code": 0, "message": "success"}})


def install(directory, tool, answers, by="$2"):
    """`answers` has the tool's output for each value of one argument. For any other it fails. Each call is logged."""
    for key, text in answers.items():
        write(directory / f"{tool}{key}", text)
    script = f'echo "$@" >> {directory}/calls\n/bin/cat "{directory}/{tool}{by}" 2>/dev/null && exit'
    write(directory / tool, f"#!/bin/sh\n{script}\necho '-E- Failed to open device' >&2; exit 1\n", 0o755)
