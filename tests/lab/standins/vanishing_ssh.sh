#!/bin/bash
# A stand-in for ssh to a host that loses power as its first module starts. The module itself never runs.
gone="$0.gone"
command="${*: -1}"
[[ $command == *python*AnsiballZ* ]] && touch "$gone"
if [ -e "$gone" ]; then
    echo "Connection reset by peer" >&2
    exit 255
fi
exec sh -c "$command"
