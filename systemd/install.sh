#!/usr/bin/env bash
# Installs or upgrades Inkgate as a service. Data and settings are kept.
#
#   sudo systemd/install.sh [desk] [console]     from a checkout; by default what is installed, or else a desk
#   sudo BUNDLE/install.sh [desk] [console]      offline, from a folder made by bundle.sh
#
# It needs Python 3.14. PYTHON names one that it does not find by itself.
# With DESTDIR set, it fills that folder instead of / and starts nothing.
set -euo pipefail
umask 022
here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
opt=$root/opt/inkgate
etc=$root/etc/inkgate
units=$root/etc/systemd/system
python_version=3.14
python_help="See \"Python $python_version\" in docs/install.md."

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

is_right_python() {
    [[ $("$1" -I -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null) == "$python_version" ]]
}

# Prints the interpreter to build on. That of the installed release comes first, unless it is of another version.
find_python() {
    if [[ ${PYTHON:-} ]]; then
        is_right_python "$PYTHON" || fail "PYTHON=$PYTHON is not Python $python_version. $python_help"
        echo "$PYTHON"
        return
    fi
    local name=python$python_version candidate
    for candidate in "$opt/current/bin/python" "/opt/$name/bin/$name" {/usr/local/bin,/usr/bin}/"$name" "$name"; do
        if is_right_python "$candidate"; then
            echo "$candidate"
            return
        fi
    done
    fail "Inkgate needs Python $python_version, and none was found. Nothing has changed. $python_help"
}

# The services run as users of their own, and their units hide the home folders and the temporary ones.
require_reachable() {
    local help="Install it in /opt/python$python_version. $python_help"
    case $1 in
    /home/* | /root/* | /run/user/* | /tmp/* | /var/tmp/*) fail "the services' sandbox hides $1. $help" ;;
    esac
    setpriv --reuid=65534 --regid=65534 --clear-groups "$1" -I -c 'import os' 2>/dev/null ||
        fail "the services' users may not run $1. $help"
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
python=$(find_python)
# The interpreter itself, and not a link, a shim or a virtual environment that may be deleted.
python=$("$python" -I -c 'import os, sys; print(os.path.realpath(sys._base_executable))')
require_reachable "$python"

new_desk=
if has desk && [[ ! -e $etc/desk.toml ]]; then new_desk=yes; fi

needed=()
if has desk && ! command -v scanimage >/dev/null; then needed+=(sane-utils); fi
# Most recent scanners need these two. An upgrade leaves them out: ipp-usb would take a scanner from its present backend.
for package in ${new_desk:+sane-airscan ipp-usb}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || needed+=("$package")
done
if [[ ! -d $here/wheels ]] && ! "$python" -c 'import ensurepip' 2>/dev/null; then needed+=("python$python_version-venv"); fi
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
echo "Installing Inkgate into $release, with $python"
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
