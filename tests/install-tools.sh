#!/usr/bin/env bash
# Installs the programs that the tests run against, where they are missing.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PATH:/usr/sbin"

missing=()
for pair in mosquitto:mosquitto scanimage:sane-utils chromium:chromium git:git systemd-analyze:systemd openssl:openssl curl:curl jq:jq; do
    command -v "${pair%:*}" >/dev/null || missing+=("${pair#*:}")
done
if ! command -v micropython >/dev/null && [[ ! -x .tools/micropython/bin/micropython ]]; then
    if command -v micromamba >/dev/null; then
        echo "The firmware tests need MicroPython, which will now be installed from conda-forge into .tools/"
        micromamba create -q -y -p "$PWD/.tools/micropython" -c conda-forge micropython
    elif [[ $(apt-cache policy micropython 2>/dev/null) == *"Candidate: "[0-9]* ]]; then
        missing+=(micropython)
    else
        echo "Neither micromamba nor a micropython package is here, so the firmware tests will be skipped."
    fi
fi
if ((${#missing[@]})); then
    echo "The tests need these Debian packages, which will now be installed: ${missing[*]}"
    sudo=()
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
