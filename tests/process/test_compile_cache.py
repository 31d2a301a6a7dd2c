"""The folder of compiled programs."""

import os
import zlib

import pytest

from tfcompat._src.process import compile_cache

WHOLE = zlib.compress(bytes(range(256)) * 8)


@pytest.mark.parametrize("damaged", [b"", WHOLE[:-3], bytes(len(WHOLE)), WHOLE[:40] + b"?" + WHOLE[41:]])
def test_a_damaged_entry_is_deleted_even_if_it_was_whole_before(tmp_path, damaged):
    for name in ("a-cache", "b-cache"):
        (tmp_path / name).write_bytes(WHOLE)
    os.utime(tmp_path / "b-cache", (1, 1))
    compile_cache._tidy(tmp_path)
    (tmp_path / "b-cache").write_bytes(damaged)
    compile_cache._tidy(tmp_path)
    assert [path.name for path in tmp_path.glob("*-cache")] == ["a-cache"]


def test_the_oldest_entries_go_when_the_cache_is_too_large(tmp_path, monkeypatch):
    for age in range(5):
        (tmp_path / f"{age}-cache").write_bytes(WHOLE)
        os.utime(tmp_path / f"{age}-cache", (100 - age, 100 - age))
    monkeypatch.setattr(compile_cache, "_LIMIT_BYTES", 4 * len(WHOLE))
    compile_cache._tidy(tmp_path)
    assert sorted(path.name for path in tmp_path.glob("*-cache")) == ["0-cache", "1-cache"]


def test_the_folder_is_made_private_and_another_users_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "tfcompat").mkdir(0o755)
    assert compile_cache._private_folder().stat().st_mode & 0o777 == 0o700
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert compile_cache._private_folder() is None


@pytest.mark.parametrize("home", ["", "/", "relative", "{}/absent"])
def test_there_is_no_cache_without_a_home(tmp_path, monkeypatch, home):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", home.format(tmp_path))
    assert compile_cache._private_folder() is None
    assert not any(tmp_path.iterdir())
