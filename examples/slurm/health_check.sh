#!/bin/sh
# A HealthCheckProgram for Slurm. It drains a node that fails `gpufabric check`, and resumes it once it passes.
# A node that is out of service for any other reason is left as it is.

# Slurm gives this program no PATH. Add Slurm's own directory, if it has one.
PATH=/usr/local/bin:/usr/bin:/bin
reason="gpufabric check"

state=$(sinfo --noheader --all --Node --nodes="$SLURMD_NODENAME" --format='%T|%E' | head -n 1)
# slurmd runs this as it starts, when links may still be training. It kills the program after 60 seconds.
verdict=$(gpufabric check --brief --wait 30 2>&1)
status=$?

case $state in
drain*"|$reason: "*) [ $status -ne 0 ] || scontrol update NodeName="$SLURMD_NODENAME" State=RESUME ;;
"" | drain* | down* | fail* | inval* | reboot*) ;;
*) [ $status -eq 0 ] || scontrol update NodeName="$SLURMD_NODENAME" State=DRAIN Reason="$reason: $verdict" ;;
esac
