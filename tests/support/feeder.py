"""A stand-in for scanimage: a feeder with a tray, and the reported faults that SANE's test devices lack."""

import os

from edge.capture.device import Order

OPTIONS = """All options specific to device `feeder:libusb:001:004':
  Standard:
    --source ADF Front|ADF Back|ADF Duplex [ADF Front]
        Selects the scan source (such as a document-feeder).
    --mode Lineart|Halftone|Gray|Color [Lineart]
    --resolution 50..600dpi (in steps of 1) [600]
"""
SCRIPT = r"""#!/bin/sh
here=$(dirname "$0")
echo "$*" >>"$here/calls"
case "$1" in --formatted-device-list*) cat "$here/names"; exit ;; esac
found=
while read -r name; do
    if [ "$2" = "$name" ] || [ "$2" = "${name%%:*}" ]; then found=yes; fi
done <"$here/names"
[ "$found" ] || { echo "scanimage: open of device $2 failed: Invalid argument" >&2; exit 1; }
options=$here/options
for word; do
    case "$word" in --batch* | --format*) ;; --*=*)
        if grep -q -e "^    ${word%%=*}[ [].*\[inactive\]$" "$options"; then
            echo "scanimage: attempted to set inactive option ${word%%=*}" >&2; exit 1
        fi ;;
    esac
    if [ -e "$here/options$word" ]; then options=$here/options$word; fi
done
case "$*" in *-A)
    cat "$options"
    [ -e "$here/sensor" ] || exit 0
    [ -n "$(ls "$here/tray")" ] && loaded=yes || loaded=no
    echo "    --page-loaded[=(yes|no)] [$loaded] [hardware]"; exit ;;
esac
if [ -e "$here/touchy" ] && [ -z "$(ls "$here/tray")" ]; then : >"$here/stuck"; fi
[ ! -e "$here/stuck" ] || { echo "scanimage: sane_start: Document feeder jammed" >&2; exit 6; }
number=0
for sheet in "$here"/tray/*; do
    case "$sheet" in
        *\*) break ;;
        *.exit) code=$(cat "$sheet"); rm "$sheet"; exit "$code" ;;
        *.hang) rm "$sheet"; trap '' TERM; : >$((number + 1)).tiff.part; exec sleep 600 ;;
    esac
    number=$((number + 1))
    mv "$sheet" $number.tiff
    echo $number.tiff
    case "$* " in *"--batch-count=$number "*) exit ;; esac
done
exit 7
"""


class Feeder:
    """Its tray takes pages, "hang", or an exit code, which happen in that order.

    `options` is what `scanimage -A` prints. A `touchy` feeder reports a jam for good once it was started while empty.
    """

    def __init__(self, folder, monkeypatch, sensor=False, options=OPTIONS, touchy=False):
        self.folder, self._loaded = folder / "feeder", 0
        (self.folder / "tray").mkdir(parents=True)
        (self.folder / "options").write_text(options)
        (self.folder / "calls").touch()
        (self.folder / "scanimage").write_text(SCRIPT)
        (self.folder / "scanimage").chmod(0o755)
        if sensor:
            (self.folder / "sensor").touch()
        if touchy:
            (self.folder / "touchy").touch()
        self.plug("feeder:libusb:001:004")
        monkeypatch.setenv("PATH", f"{self.folder}:{os.environ['PATH']}")

    def plug(self, *names):
        (self.folder / "names").write_text("".join(f"{name}\n" for name in names))

    def offer_after(self, argument, options):
        """Other options, once `argument` has been given."""
        (self.folder / f"options{argument}").write_text(options)

    def load(self, *items):
        """All at once, into an empty tray."""
        stack = self.folder / "stack"
        stack.mkdir()
        for item in items:
            self._loaded += 1
            suffix = "page" if isinstance(item, bytes) else "hang" if item == "hang" else "exit"
            (stack / f"{self._loaded:05}.{suffix}").write_bytes(item if suffix == "page" else str(item).encode())
        stack.rename(self.folder / "tray")

    def scans(self):
        return [call for call in (self.folder / "calls").read_text().splitlines() if "--batch" in call]


def scan_once(part, **order):
    part.request(order := Order(**order))
    order.done.result(120)


def contents(scans):
    return [[file.read_bytes() for file in scan.files] for scan in scans]
