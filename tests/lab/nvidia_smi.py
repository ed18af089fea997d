"""A stand-in for nvidia-smi, with the parts of its output that are judged."""

from plugins.module_utils._gpufabric.nvidia_smi import parse_query

from .shell import write

_GPU = """
<gpu id="0000{address}">
  <product_name>{name}</product_name>
  <mig_mode><current_mig>{mig}</current_mig></mig_mode>
  <compute_mode>{mode}</compute_mode>
  <gpu_power_readings>
    <current_power_limit>{watts} W</current_power_limit><default_power_limit>700.00 W</default_power_limit>
  </gpu_power_readings>
  <minor_number>{number}</minor_number>
  <uuid>GPU-{number}</uuid>
  <gpu_recovery_action>{recovery}</gpu_recovery_action>
  <clocks_event_reasons>
    <clocks_event_reason_gpu_idle>Active</clocks_event_reason_gpu_idle>
    <clocks_event_reason_hw_thermal_slowdown>{hot}</clocks_event_reason_hw_thermal_slowdown>
  </clocks_event_reasons>
  <ecc_errors>
    <volatile><dram_correctable>12</dram_correctable><dram_uncorrectable>{ecc}</dram_uncorrectable></volatile>
    <aggregate><dram_uncorrectable>2</dram_uncorrectable></aggregate>
  </ecc_errors>
  <remapped_rows>
    <remapped_row_unc>2</remapped_row_unc>
    <remapped_row_pending>{pending}</remapped_row_pending>
    <remapped_row_failure>{failure}</remapped_row_failure>
  </remapped_rows>
  <fabric>
    <state>{state}</state><status>{status}</status><cliqueId>{clique}</cliqueId><clusterUuid>{cluster}</clusterUuid>
    <health><summary>N/A</summary><bandwidth>{bandwidth}</bandwidth></health>
  </fabric>
</gpu>
"""
# A GPU that has had errors in its life, and is well.
_HEALTHY = {
    "name": "NVIDIA H100 80GB HBM3",
    "mig": "Disabled",
    "recovery": "None",
    "hot": "Not Active",
    "ecc": 0,
    "pending": "No",
    "failure": "No",
    "state": "Completed",
    "status": "Success",
    "bandwidth": "N/A",
    "clique": 7,
    "cluster": "00000000-0000-0000-0000-000000000000",
    "links": 18,
    "speed": "26.562 GB/s",
    "mode": "Exclusive_Process",
    "watts": "650.00",
}


def install(directory, gpus):
    """`gpus` maps each PCI address to the values in which that GPU differs from a healthy one."""
    xml, links = [], []
    for number, (address, differences) in enumerate(gpus.items()):
        values = {**_HEALTHY, **differences}
        xml.append(_GPU.format(address=address.upper(), number=number, **values))
        links.append(f"GPU {number}: {values['name']} (UUID: GPU-{number})")
        if values["links"]:
            links += [f"\t Link {n}: {values['speed'] if n < values['links'] else '<inactive>'}" for n in range(18)]
        else:
            links.append("NVML: Unable to retrieve NVLink information as all links are inActive")
    prologue = '<?xml version="1.0" ?>\n<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v13.dtd">'
    write(directory / "-q", f"{prologue}\n<nvidia_smi_log>{''.join(xml)}</nvidia_smi_log>\n")
    write(directory / "nvlink", "\n".join(links) + "\n")
    write(directory / "nvidia-smi", f'#!/bin/sh\nexec /bin/cat "{directory}/$1"\n', 0o755)


def query(directory, gpus):
    """Return the facts that only a live host has, as this stand-in would give them."""
    install(directory, gpus)
    health = parse_query((directory / "-q").read_text(), (directory / "nvlink").read_text())
    return {"gpu_query": {"is_installed": True, "failure": None, "gpus": health}}
