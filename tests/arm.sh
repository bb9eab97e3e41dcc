#!/usr/bin/env bash
# Runs `inkgate check` on the aarch64 wheels, under qemu as a Pi 4, and compares its verdicts with this machine's.
set -euo pipefail
cd "$(dirname "$0")/.."
bin=$(cd "${1:?Give the bin folder of the virtual environment}" && pwd)
work=$PWD/.tools/arm root=$PWD/.tools/arm/root
command -v qemu-aarch64-static >/dev/null || { echo "This needs qemu: apt install qemu-user-static" >&2 && exit 1; }

if [[ ! -e $root/proc/cpuinfo ]]; then
    echo "Fetching Debian's Python for arm64 into $root"
    mkdir -p "$work"/apt/{lists,cache/archives}/partial "$root/proc"
    touch "$work/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$work/apt/lists"
        -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt/cache" -o Debug::NoLocking=1
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update -o APT::Update::Post-Invoke::=
    "${apt[@]}" install -y --download-only --no-install-recommends python3 libstdc++6
    for package in "$work"/apt/cache/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
    [[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
    # onnxruntime reads this file, and crashes unless it lists an Arm core for each of the host's.
    for ((core = 0; core < $(nproc --all); core++)); do
        printf 'processor\t: %d\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n' "$core"
        printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n'
    done >"$root/proc/cpuinfo"
fi
pi=(qemu-aarch64-static -cpu cortex-a72 -L "$root" "$root/usr/bin/python3")

# The same bundle that installs a Pi offline.
rm -rf "$work/bundle" "$work/site"
PYTHON=$bin/python systemd/bundle.sh "$work/bundle" "$("${pi[@]}" -c 'import sys; print("%d.%d" % sys.version_info[:2])')"
for wheel in "$work"/bundle/wheels/*.whl; do "$bin/python" -m zipfile -e "$wheel" "$work/site"; done
"$bin/python" -m tests.support.same_verdicts env "PYTHONPATH=$work/site" "${pi[@]}" -P -m edge
