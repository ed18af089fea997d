---
# iommu=pt through a real GRUB, on a guest with an emulated IOMMU.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [verify]
