import json
import subprocess
import sys


def inkgate(*arguments, cwd=None):
    return subprocess.run([sys.executable, "-m", "edge", *map(str, arguments)], capture_output=True, text=True, cwd=cwd)


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
