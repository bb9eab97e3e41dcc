"""What every long-running Inkgate program needs: a thread loop, a killable worker, config files and systemd."""
