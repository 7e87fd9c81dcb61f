"""Runs the manual's examples, page by page, against a server with the example's data.

- A `json call` block is a body for `/call`. It must succeed, unless its reply block has an `error`.
  In it, "rc_..." stands for the newest ref.
- A `json reply` block after it must be part of the reply: the same values under the keys shown, and the
  same first items of each list. A string that ends in "..." stands for any text that starts like it.
- A `toml` block must be valid settings, and a `prolog pack` block a valid rule pack.
"""

import json
import re
from pathlib import Path

import pytest

from harness import horncell

TOP = Path(__file__).parent.parent
PAGES = [TOP / "README.md", *sorted((TOP / "docs").glob("*.md"))]


def blocks(page, kinds):
    return re.findall(rf"^```({kinds})\n(.*?)^```$", page.read_text(), re.M | re.S)


def pages_with(kind):
    return pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, kind)], ids=lambda page: page.name)


def shown_part(actual, shown):
    """As much of `actual` as `shown` shows."""
    if isinstance(shown, dict) and isinstance(actual, dict):
        return {key: shown_part(actual[key], shown[key]) for key in shown if key in actual}
    if isinstance(shown, list) and isinstance(actual, list) and shown:
        return [shown_part(*pair) for pair in zip(actual, shown, strict=False)]
    elided = isinstance(shown, str) and shown.endswith("...") and str(actual).startswith(shown[:-3])
    return shown if elided else actual


@pages_with("json call")
def test_calls(gateway, page):
    reader, ref, found = gateway.account(page.stem), "rc_...", blocks(page, "json call|json reply")
    for (kind, text), (next_kind, next_text) in zip(found, [*found[1:], ("", "")], strict=True):
        if kind == "json call":
            shown = json.loads(next_text) if next_kind == "json reply" else {}
            status, _, body = reader.request("POST", "/call", text.replace("rc_...", ref).encode())
            reply = json.loads(body)
            assert (status != 200) == ("error" in shown), reply
            assert shown_part(reply, shown) == shown
            ref = reply["_dg"].get("cache_ref", ref)


@pages_with("toml")
def test_settings(page, tmp_path):
    import horncell.front.server  # noqa: F401
    from horncell import suites
    from horncell.config import Config

    suites.load()
    for _, text in blocks(page, "toml"):
        (tmp_path / "horncell.toml").write_text(text)
        assert Config(tmp_path / "horncell.toml")


def test_packs(tmp_path):
    for page in PAGES:
        for number, (_, text) in enumerate(blocks(page, "prolog pack")):
            (tmp_path / f"{page.stem}_{number}.pl").write_text(text)
    assert any(tmp_path.glob("*.pl"))
    summary = horncell("call", "discovery.summary", "--home", tmp_path / "home", "--rules", tmp_path).stdout
    assert "problems" not in json.loads(summary)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
