import os
import re
import subprocess
import sys
import urllib.request
from pathlib import Path

from tests.support.desk import drop


def test_the_demo_judges_its_script_serves_the_console_and_keeps_a_newcomers_scan(tmp_path, sheets):
    command, environment = [sys.executable, "-m", "edge", "demo"], os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as demo:
        try:
            shown = ""
            while "Ctrl-C" not in shown:
                line = demo.stdout.readline()
                assert line, shown
                shown += line
            verdicts = re.findall(r"\.png +\S+ +(\w+)", shown)
            assert verdicts == [
                "match",
                "suspect",
                "missing",
                "match",
                "unknown",
                "review",
                "match",
                "suspect",
                "missing",
            ]
            assert re.search(r"applicant +c-3105 +match", shown)
            url = re.search(r"(http://127\.0\.0\.1:\d+) .* password: \S{12}", shown)[1]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
                assert b"password" in page.read()
            drop(Path(re.search(r"into (\S+)/NAME/", shown)[1]), "c-1042/mine.png", sheets.forged)
            assert demo.stdout.readline() == "\n"
            assert demo.stdout.readline().split()[:2] == ["c-1042/mine.png", "c-1042"]
        finally:
            demo.terminate()
        assert "Your scans are in" in demo.stdout.read()
    assert demo.returncode == 0
    assert [path.read_bytes() for path in tmp_path.rglob("mine.png")] == [sheets.forged]
