---
- name: Burn the firmware image to one card
  gpufabric.rdma.rdma_firmware:
    card: "{{ _nic_firmware_burn.argv[2] }}"
    src: "{{ _nic_firmware_burn.argv[4] }}"
    sha256: "{{ _nic_firmware_burn.subject }}"
    allow_downgrade: "{{ _rdma_run.settings.nic_firmware_allow_downgrade }}"
