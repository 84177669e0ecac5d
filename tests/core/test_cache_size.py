import os

import pytest

from aeroviz.core.files import atomic
from tests.support.small_case import make_case


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AEROVIZ_CACHE", str(tmp_path / "cache"))
    (tmp_path / "cache" / "forecasts").mkdir(parents=True)
    return tmp_path / "cache"


def old_file(path, used):
    path.write_bytes(bytes(1000))
    os.utime(path, (used, used))
    return path


def test_the_least_recently_used_go_first_and_strangers_stay(cache, monkeypatch):
    monkeypatch.setenv("AEROVIZ_CACHE_GB", "2.5e-6")
    folder = cache / "forecasts"
    files = [old_file(folder / f"{number:032x}.npy", 1000 + number) for number in range(3)]
    files += [old_file(folder / f".{9:032x}.partial.npy", 1), old_file(folder / "mine.npy", 1)]
    with atomic(folder / f"{7:032x}.npy") as scratch:
        scratch.write_bytes(bytes(1000))
    assert [file.exists() for file in files] == [False, False, True, False, True]


def test_the_command_shows_and_clears_only_the_cache(cache, tmp_path, run_command):
    case = make_case(tmp_path)
    assert len(case.sites) == 4
    stranger = old_file(cache / "forecasts" / "mine.npy", 1)
    assert "1 files  joined station records" in run_command("cache")[1]
    assert "cleared" in run_command("cache", "--clear")[1]
    assert [path for path in cache.rglob("*") if path.is_file()] == [stranger]


def test_a_limit_that_is_no_number_is_refused(cache, monkeypatch, run_command):
    monkeypatch.setenv("AEROVIZ_CACHE_GB", "lots")
    status, _, message = run_command("cache")
    assert (status, "AEROVIZ_CACHE_GB must be a number" in message) == (2, True)
