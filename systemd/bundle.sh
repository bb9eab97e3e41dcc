#!/usr/bin/env bash
# Makes a folder that installs Inkgate on a 64-bit Pi without a network.
#
#   systemd/bundle.sh FOLDER [MACHINE]
#
# The wheels are for Python 3.14, which the Pi must have: see docs/install.md. PYTHON names any Python with pip.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=${1:?Give the folder to make}
machine=${2:-aarch64}
python=${PYTHON:-python3}
if [[ $machine != aarch64 && $machine != x86_64 ]]; then
    echo "bundle.sh: the machine is aarch64 or x86_64, not '$machine'" >&2
    exit 1
fi

mkdir "$out"
cp "$here"/* "$out"
"$python" -m pip wheel --quiet --no-deps --ignore-requires-python --wheel-dir "$out/wheels" "$(dirname "$here")"
# pyvips is plain Python, but is published only as source.
"$python" -m pip wheel --quiet --no-deps --wheel-dir "$out/wheels" pyvips
wheel=("$out"/wheels/inkgate-*.whl)
# pip takes each platform literally. Debian 12 has glibc 2.36.
platforms=(--platform "manylinux2014_$machine")
for glibc in {17..36}; do platforms+=(--platform "manylinux_2_${glibc}_$machine"); done
"$python" -m pip download --quiet --only-binary :all: --python-version 3.14 "${platforms[@]}" \
    --find-links "$out/wheels" --dest "$out/wheels" pip "${wheel[0]}[console,http]"
echo "Copy $out to the Pi, and run: sudo ./install.sh"
