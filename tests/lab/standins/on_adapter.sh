#!/bin/sh
# Runs the real tool of this name on the simulated adapter that `-C mlx5_N` means. Each client of ibsim sees only one.
rail=${2#mlx5_}
shift 2
cd /tmp || exit
# ibsim takes ten clients at once.
exec flock /run/lab-adapter.lock env SIM_HOST="$(uname -n)-$rail" \
    LD_PRELOAD=/usr/lib/x86_64-linux-gnu/umad2sim/libumad2sim.so "/usr/sbin/${0##*/}" "$@"
