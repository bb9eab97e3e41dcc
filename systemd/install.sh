#!/usr/bin/env bash
# Installs or upgrades Inkgate as a service. Data and settings are kept.
#
#   sudo systemd/install.sh [desk] [console]     from a checkout; by default what is installed, or else a desk
#   sudo BUNDLE/install.sh [desk] [console]      offline, from a folder made by bundle.sh
#
# With DESTDIR set, it fills that folder instead of / and starts nothing.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
opt=$root/opt/inkgate etc=$root/etc/inkgate units=$root/etc/systemd/system
# A Python under someone's home would be out of the service's reach.
python=${PYTHON:-/usr/bin/python3}

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

roles=()
for role in "$@"; do
    [[ $role == desk || $role == console ]] || fail "'$role' is neither desk nor console"
done
for role in desk console; do
    if [[ " $* " == *" $role "* || -e $units/inkgate-$role.service ]]; then roles+=("$role"); fi
done
((${#roles[@]})) || roles=(desk)
has() { [[ " ${roles[*]} " == *" $1 "* ]]; }

((EUID == 0)) || fail "run it with sudo"
[[ $(getconf LONG_BIT) == 64 ]] || fail "Inkgate needs a 64-bit system: there are no 32-bit builds of its libraries"
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "Inkgate needs Python 3.11 or newer"

new_desk=
if has desk && [[ ! -e $etc/desk.toml ]]; then new_desk=yes; fi

needed=()
if has desk && ! command -v scanimage >/dev/null; then needed+=(sane-utils); fi
# Most recent scanners need these two. An upgrade leaves them out: ipp-usb would take a scanner from its present backend.
for package in ${new_desk:+sane-airscan ipp-usb}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || needed+=("$package")
done
if [[ ! -d $here/wheels ]] && ! "$python" -c 'import ensurepip' 2>/dev/null; then needed+=(python3-venv); fi
if ((${#needed[@]})) && [[ -d $here/wheels || $root ]]; then
    echo "Missing, and not installed now: ${needed[*]}"
elif ((${#needed[@]})); then
    echo "Installing the Debian packages ${needed[*]}"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${needed[@]}"
fi

# The new release is built beside the running one, which a failure leaves untouched.
mkdir -p "$opt/releases"
release=$(mktemp -d "$opt/releases/XXXXXX")
chmod 755 "$release"
trap 'rm -rf "$release"' EXIT
# The HTTP API is always there, so that turning it on needs no network. A desk loads it only when it is configured.
extras='[http]'
if has console; then extras='[console,http]'; fi
echo "Installing Inkgate into $release"
if [[ -d $here/wheels ]]; then
    "$python" -m venv --without-pip "$release"
    pip=("$here"/wheels/pip-*.whl)
    "$release/bin/python" "${pip[0]}/pip" install --quiet --no-index --find-links "$here/wheels" "inkgate$extras"
else
    "$python" -m venv "$release"
    "$release/bin/pip" install --quiet --no-cache-dir --disable-pip-version-check "$(dirname "$here")$extras"
fi
"$release/bin/python" -I -c 'import edge.daemon.examiner, edge.inference' || fail "the new release does not run here"
sync -f "$release"

for role in "${roles[@]}"; do
    install -Dm644 "$here/inkgate-$role.service" -t "$units"
    [[ -e $etc/$role.toml ]] || install -Dm640 "$here/$role.toml" -t "$etc"
done
# With this key the console proves itself to a desk, on a broker without logins.
if [[ ! -s $etc/console.key ]]; then
    (umask 077 && "$python" -c 'import secrets; print(secrets.token_hex(32))' >"$etc/console.key")
fi
install -Dm755 "$here/inkgate" -t "$root/usr/local/bin"
install -Dm644 "$here/77-inkgate.rules" -t "$root/etc/udev/rules.d"
install -Dm644 "$here/sysusers.conf" "$root/etc/sysusers.d/inkgate.conf"
install -Dm644 "$here/tmpfiles.conf" "$root/etc/tmpfiles.d/inkgate.conf"
systemd-sysusers ${root:+"--root=$root"} inkgate.conf
systemd-tmpfiles ${root:+"--root=$root"} --create inkgate.conf

previous=$(readlink "$opt/current" || true)
ln -sfn "releases/${release##*/}" "$opt/next"
trap - EXIT
mv -T "$opt/next" "$opt/current"
if [[ $previous ]]; then ln -sfn "$previous" "$opt/previous"; fi
for old in "$opt"/releases/*; do
    [[ $old == "$release" || $old == "$opt/$previous" ]] || rm -rf "$old"
done

for role in "${roles[@]}"; do systemctl ${root:+"--root=$root"} --quiet enable "inkgate-$role.service"; done
[[ $root ]] && exit
systemctl daemon-reload
if [[ -S /run/udev/control ]]; then # a container has no udev
    udevadm control --reload
    udevadm trigger --settle --action=add --subsystem-match=usb --subsystem-match=tty
fi
if [[ $new_desk ]]; then
    if systemctl --quiet is-active ipp-usb.service; then sleep 10; fi # for it to announce its scanner
    "$here/find-devices.sh" "$etc/desk.toml" "$release/bin/python"
fi
if has desk; then
    systemctl stop inkgate-desk.service # so that the doctor can open the scanner and the ports
    /usr/local/bin/inkgate doctor || true
fi
for role in "${roles[@]}"; do
    systemctl restart "inkgate-$role.service" || fail "the $role does not start: see journalctl -u inkgate-$role"
    echo "The $role is running. Its settings are in $etc/$role.toml."
done
