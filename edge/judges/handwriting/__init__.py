"""Who wrote this page? Any text will do."""
