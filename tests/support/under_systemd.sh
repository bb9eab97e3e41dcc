#!/usr/bin/env bash
# What tests/systemd.sh does inside its container.
cd /root
exec >trial.log 2>&1
set -euo pipefail
trap 'echo "Failed: $BASH_COMMAND"; journalctl -u inkgate-desk -u inkgate-console -o cat' ERR
python=/opt/inkgate/current/bin/python

eventually() {
    for _ in {1..120}; do
        "$@" && return
        sleep 1
    done
    return 1
}
console_has_matches() {
    local count="SELECT count(*) FROM verdicts WHERE outcome = 'match'"
    local script="import sqlite3, sys; print(sqlite3.connect(sys.argv[1]).execute(sys.argv[2]).fetchone()[0])"
    [[ $(runuser -u inkgate-console -- "$python" -c "$script" /var/lib/inkgate-console/console.db "$count") == "$1" ]]
}
has_restarted() { [[ $(systemctl show -P NRestarts "$1") == "$2" ]] && systemctl --quiet is-active "$1"; }

echo "== Install"
systemctl start dbus mosquitto
bundle/install.sh desk console
"$python" - <<'END'
from PIL import Image

from edge.synthetic.strokes import Signer

for attempt in range(5):
    Image.fromarray(Signer(1).sign(attempt)).save(f"reference-{attempt}.png")
Image.fromarray(Signer(1).sign(9)).convert("L").save("/srv/glass.pgm")
Image.fromarray(Signer(1).sign(11)).convert("L").save("sheet.pdf", resolution=300)
END
inkgate enroll c-1 reference-*.png
cat >>/etc/inkgate/desk.toml <<'END'
[scanner]
device = "pnm:0"
options = { filename = "/srv/glass.pgm" }
[mqtt]
host = "127.0.0.1"
END
inkgate doctor

echo "== Upgrade, and deliver a verdict from the hot folder and one from the scanner"
bundle/install.sh
install -D sheet.pdf /srv/inkgate/inbox/c-1/sheet.pdf
chmod -R g+w /srv/inkgate/inbox
eventually console_has_matches 1
mosquitto_pub -h 127.0.0.1 -t inkgate/v1/main/desk-1/request/scan -m '{"id": "1", "claim": "c-1"}'
eventually console_has_matches 2

echo "== Come back from a kill, and from a hang"
systemctl kill --signal=KILL inkgate-desk inkgate-console
for unit in inkgate-desk inkgate-console; do eventually has_restarted $unit 1; done
systemctl kill --signal=STOP inkgate-desk inkgate-console
for unit in inkgate-desk inkgate-console; do eventually has_restarted $unit 2; done

echo "== Stop"
systemctl stop inkgate-desk inkgate-console
for unit in inkgate-desk inkgate-console; do [[ $(systemctl show -P Result $unit) == success ]]; done
inkgate ledger verify
touch passed
echo "== Passed"
