---
# The manifests against a real API server with the real CRDs, and a real kubelet in a guest.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [verify]
