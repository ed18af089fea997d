---
# Real Slurm and Open MPI on two guests: allocations, a drain across a reboot, and both launchers.
provisioner:
  env:
    LAB_KIND: vm
scenario:
  test_sequence: [verify]
