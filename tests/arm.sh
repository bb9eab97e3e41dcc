#!/usr/bin/env bash
# Runs `inkgate check` on the aarch64 wheels, under qemu as a Pi 4, and compares its verdicts with this machine's.
set -euo pipefail
cd "$(dirname "$0")/.."
bin=$(cd "${1:?Give the bin folder of the virtual environment}" && pwd)
work=$PWD/.tools/arm
root=$work/root
python=$work/python3.14
if ! command -v qemu-aarch64-static >/dev/null || ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, and: apt install qemu-user-static" >&2
    exit 1
fi

if [[ ! -e $python/bin/python3.14 ]]; then
    echo "Fetching conda-forge's Python for aarch64 into $python"
    micromamba create -q -y -p "$python" --platform linux-aarch64 -c conda-forge python=3.14
fi
if [[ ! -e $root/proc/cpuinfo ]]; then
    echo "Fetching Debian's C libraries for arm64 into $root"
    mkdir -p "$work"/apt/{lists,cache/archives}/partial "$root/proc"
    touch "$work/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$work/apt/lists"
        -o "Dir::State::status=$work/apt/status" -o "Dir::Cache=$work/apt/cache" -o Debug::NoLocking=1
        -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update -o APT::Update::Post-Invoke::=
    "${apt[@]}" install -y --download-only --no-install-recommends libstdc++6 zlib1g
    for package in "$work"/apt/cache/archives/*.deb; do dpkg-deb -x "$package" "$root"; done
    [[ -e $root/lib ]] || ln -s usr/lib "$root/lib"
    # onnxruntime reads this file, and crashes unless it lists an Arm core for each of the host's.
    for ((core = 0; core < $(nproc --all); core++)); do
        printf 'processor\t: %d\nFeatures\t: fp asimd evtstrm crc32 cpuid\nCPU implementer\t: 0x41\n' "$core"
        printf 'CPU architecture: 8\nCPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n'
    done >"$root/proc/cpuinfo"
fi
pi=(qemu-aarch64-static -cpu cortex-a72 -L "$root" "$python/bin/python3.14")

# The same bundle that installs a Pi offline.
rm -rf "$work/bundle" "$work/site"
PYTHON=$bin/python systemd/bundle.sh "$work/bundle"
for wheel in "$work"/bundle/wheels/*.whl; do "$bin/python" -m zipfile -e "$wheel" "$work/site"; done
"$bin/python" -m tests.support.same_verdicts env "PYTHONPATH=$work/site" "${pi[@]}" -P -m edge
