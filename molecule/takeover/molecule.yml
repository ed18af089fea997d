---
# An NVSwitch host with an old, hand-made stack, taken over by site.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [verify]
