"""The desk controller: wire format, host link and MicroPython firmware."""
