#!/usr/bin/env bash
# Makes a folder that installs Inkgate on a 64-bit Pi without a network.
#
#   systemd/bundle.sh FOLDER [PYTHON_VERSION [MACHINE]]
#
# Raspberry Pi OS 12 has Python 3.11, the default; 13 has 3.13.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
out=${1:?Give the folder to make} version=${2:-3.11} machine=${3:-aarch64}
python=${PYTHON:-python3}

mkdir "$out"
cp "$here"/* "$out"
"$python" -m pip wheel --quiet --no-deps --wheel-dir "$out/wheels" "$(dirname "$here")"
wheel=("$out"/wheels/inkgate-*.whl)
# pip takes each platform literally. Debian 12 has glibc 2.36.
platforms=(--platform "manylinux2014_$machine")
for glibc in {17..36}; do platforms+=(--platform "manylinux_2_${glibc}_$machine"); done
"$python" -m pip download --quiet --only-binary :all: --python-version "$version" "${platforms[@]}" \
    --dest "$out/wheels" pip "${wheel[0]}[console,http]"
echo "Copy $out to the Pi, and run: sudo ./install.sh"
