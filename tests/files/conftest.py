"""Each test runs in an empty folder, on the CPU, with the build's programs on its path."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("media")

SOURCE = Path(__file__).parents[2]
BUILD = Path(os.environ.get("CUDAFX_BUILD", SOURCE / "build"))


@pytest.fixture(autouse=True)
def workshop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD}/apply:{SOURCE}/pipelines", prepend=":")
    monkeypatch.setenv("CUDAFX_BUILD", str(BUILD))
    monkeypatch.setenv("GST_PLUGIN_PATH", str(BUILD / "gst"))
    monkeypatch.setenv("GST_REGISTRY_1_0", str(BUILD / "registry.bin"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    yield
    assert not list(tmp_path.glob(".cudafx-*")), "a hidden file is left"
