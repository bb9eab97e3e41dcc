"""A stand-in for scanimage: a feeder with a tray, and the reported faults that SANE's test devices lack."""

import os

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
read -r name <"$here/name"
case "$1" in --formatted-device-list*) echo "$name"; exit ;; esac
[ "$2" = "$name" ] || [ "$2" = "${name%%:*}" ] ||
    { echo "scanimage: open of device $2 failed: Invalid argument" >&2; exit 1; }
case "$*" in *-A)
    cat "$here/options"
    [ -e "$here/sensor" ] || exit 0
    [ -n "$(ls "$here/tray")" ] && loaded=yes || loaded=no
    echo "    --page-loaded[=(yes|no)] [$loaded] [hardware]"; exit ;;
esac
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
done
exit 7
"""


class Feeder:
    """Its tray takes pages, "hang", or an exit code, which happen in that order."""

    def __init__(self, folder, monkeypatch, sensor=False):
        self.folder, self._loaded = folder / "feeder", 0
        (self.folder / "tray").mkdir(parents=True)
        (self.folder / "options").write_text(OPTIONS)
        (self.folder / "calls").touch()
        (self.folder / "scanimage").write_text(SCRIPT)
        (self.folder / "scanimage").chmod(0o755)
        if sensor:
            (self.folder / "sensor").touch()
        self.plug("feeder:libusb:001:004")
        monkeypatch.setenv("PATH", f"{self.folder}:{os.environ['PATH']}")

    def plug(self, name):
        (self.folder / "name").write_text(f"{name}\n")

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
