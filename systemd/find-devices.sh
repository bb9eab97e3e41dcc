#!/usr/bin/env bash
# Writes the scanner and the controller that are on USB into a new desk's settings. install.sh runs it.
#
#   find-devices.sh DESK_TOML PYTHON_WITH_INKGATE
set -euo pipefail
config=$1 python=$2

echo "Looking for a scanner"
# A name with an apostrophe would not fit between the quotes below.
listed=$(timeout 60 scanimage --formatted-device-list='%d%n' 2>/dev/null | grep -Ev "^(v4l|test|pnm):|'") || true
scanner=$("$python" -P -m edge.capture.sane_names <<<"$listed")
if [[ $scanner ]]; then
    echo "Found $scanner"
    sed -i '/^# `scanimage -L`/,/^$/d' "$config"
    printf "\n[scanner]\ndevice = '%s'\nfeed = 'auto' # or flatbed, feeder, duplex\n" "$scanner" >>"$config"
elif [[ $listed ]]; then
    # One on the network may stand in another room, with somebody else's papers on it.
    printf 'None of these is known to be on USB. To use one, name it under [scanner] in %s:\n%s\n' "$config" "$listed"
else
    echo "Found none"
fi

if [[ -e /dev/ttyACM0 ]] && udevadm info /dev/ttyACM0 | grep -q MicroPython; then
    sed -i '/^#\[controller\]/,+1s/^#//' "$config"
fi
