import re
import tomllib
from pathlib import Path
from typing import get_args

import pytest

from edge.config import Config, load_config
from edge.errors import InkgateError

ROOT = Path(__file__).parents[2]
FOLDER = '[folder]\npath = "inbox"\n'


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "desk.toml").write_bytes(text.encode(encoding))
    return load_config(tmp_path / "desk.toml", tmp_path / "default")


def test_paths_count_from_the_file_as_windows_saves_it(tmp_path):
    config = load(tmp_path, f'data = "here"\n{FOLDER}'.replace("\n", "\r\n"), "utf-8-sig")
    assert (config.data, config.folder.path, config.mqtt) == (tmp_path / "here", tmp_path / "inbox", None)
    assert load(tmp_path, FOLDER).data == tmp_path / "default"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FOLDER + "setle_s = 1", "unknown key folder.setle_s (did you mean settle_s?)"),
        (FOLDER + "[scaner]", "unknown key scaner (did you mean scanner?)"),
        (FOLDER + "[mqtt]\nhots = 'x'", "unknown key mqtt.hots (did you mean host?)"),
        (FOLDER + "claim_s = 5", "move claim_s above the first [table]"),
        (FOLDER + "[mqtt]\nhost = 'broker.invalid'", "needs TLS"),
        (FOLDER + "kind = 'cheque'", "folder.kind"),
        (FOLDER + "poll_s = nan", "folder.poll_s"),
        ("zones = [[0.5, 0.5, 0.6, 0.1]]\n" + FOLDER, "must lie on it"),
        ("zones = [[100, 200, 300, 50]]\n" + FOLDER, "zones.0.0"),
        (FOLDER + "split = 'pages'", "folder.split: Input should be 'count', 'code', 'separator' or 'form'"),
        (FOLDER + "split = 'count'\nsheets_per_document = 0", "must be from 1 to 250"),
        (FOLDER + "split = 'code'\nsheets_per_document = 2", "sheets_per_document has no effect"),
        (FOLDER + "duplex = true", "need split"),
        (f"codes = 'off'\n{FOLDER}split = 'code'", "needs the codes"),
        (f"results = 'inbox/out'\n{FOLDER}", "results lies in the hot folder"),
        (f"claim_pattern = 'G-(.*'\n{FOLDER}", "claim_pattern: this is no regular expression"),
        (f"claim_pattern = 'G-*-id'\n{FOLDER}", "claim_pattern: put the id"),
        (f"claim_pattern = '(G)-(.*)'\n{FOLDER}", "claim_pattern: put the id"),
        ("[scanner]", "scanner.device is missing"),
        ("[scanner]\ndevice = 'My Scanner'", "a SANE name"),
        ("", "no source of sheets"),
        ("[folder]\npath = '.'", "the desk's own files"),
        ("[folder]\npath = ''", "folder.path: the path is empty"),
        ("data = 'elsewhere/..'\n[folder]\npath = 'scans'", "the desk's own files"),
        ("[folder]\npath = inbox", "line 2"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InkgateError, match=re.escape(message)):
        load(tmp_path, text)


@pytest.mark.parametrize("key", ["data", "results"])
def test_an_empty_path_is_not_taken_for_the_configs_folder(tmp_path, key):
    with pytest.raises(InkgateError, match=f"{key}: the path is empty"):
        load(tmp_path, f"{key} = ''\n[folder]\npath = 'inbox'")


def test_a_hot_folder_may_not_hold_the_config(tmp_path):
    with pytest.raises(InkgateError, match="the desk's own files"):
        load(tmp_path, f"data = '{tmp_path.parent}/far'\n[folder]\npath = '.'")


def test_the_installed_example_is_valid_with_every_line_turned_on(tmp_path):
    text = (ROOT / "systemd/desk.toml").read_text()
    assert load(tmp_path, text).folder
    everything = re.sub(r"(?m)^#(?=\S)(?!bundle)", "", text)
    assert all(getattr(load(tmp_path, everything), table) for table in tomllib.loads(everything))


def test_every_key_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    for name, field in Config.model_fields.items():
        table = next((a for a in get_args(field.annotation) if hasattr(a, "model_fields")), None)
        for key in table.model_fields if table and name != "mqtt" else [name]:
            assert f"`{key}`" in page or f"`[{key}]`" in page
