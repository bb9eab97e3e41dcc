#!/usr/bin/env bash
# Boots Debian 12 in a container without a network, and runs the offline installer and both services under its systemd.
set -euo pipefail
cd "$(dirname "$0")/.."
bin=$(cd "${1:?Give the bin folder of the virtual environment}" && pwd)
base=$PWD/.tools/systemd/base
root=$PWD/.tools/systemd/root
if ((EUID != 0)) || ! hash systemd-nspawn debootstrap micromamba; then
    echo "This needs root, micromamba, and: apt install systemd-container debootstrap" >&2
    exit 1
fi

if [[ ! -e $base.done ]]; then
    echo "Fetching Debian 12 into $base"
    mkdir -p "$base"
    debootstrap --variant=minbase --include=systemd-sysv,dbus,python3,sane-utils,mosquitto,mosquitto-clients \
        bookworm "$base" >/dev/null
    touch "$base.done"
fi
# As on a Pi, the system's Python is too old, and the installer must find this one.
if [[ ! -e $base/opt/python3.14/bin/python3.14 ]]; then
    micromamba create -q -y -p "$base/opt/python3.14" --relocate-prefix /opt/python3.14 -c conda-forge python=3.14
fi
rm -rf "$root"
cp -a "$base" "$root"
PYTHON=$bin/python systemd/bundle.sh "$root/root/bundle" "$(uname -m)"
cp tests/support/under_systemd.sh "$root/root/"

# The container runs this one command, and then powers off. The units' device rules are BPF programs.
options=(--directory="$root" --private-network --register=no --link-journal=no --console=pipe --system-call-filter=bpf)
[[ -d /run/systemd/system ]] || options+=(--keep-unit)
SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 systemd-nspawn --quiet "${options[@]}" --boot -- \
    systemd.run=/root/under_systemd.sh systemd.show_status=no >/dev/null || true
cat "$root/root/trial.log"
[[ -e $root/root/passed ]]
