---
# The example fabric on real FRR, a namespace for each switch, with the guest itself as the service node.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [create, verify, destroy]
