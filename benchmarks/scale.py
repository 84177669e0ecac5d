"""Every view and command at a small size, the usual size, and with one thing many times larger.

Fails if a feature breaks, passes 4 GB, or takes more CPU time for each unit of its job than at
the usual size.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import psutil

from benchmarks.inputs import write_station_case
from benchmarks.measure import empty_cache, scratch_folder

MOST_MEGABYTES = 4000
_NOISE = 1.25
_LEAST_SECONDS = 0.1  # Times below this are too short to compare.
_MODELS = ("A", "yesterday", "B", "C", "D", "mean-14d", *(f"{name}-corrected" for name in "ABC"))


@dataclass(frozen=True)
class Size:
    days: int = 30
    starts_a_day: int = 2
    stations: int = 200
    cells: int = 80  # a side
    models: int = 3  # with persistence

    @property
    def job(self) -> int:
        return self.days * self.starts_a_day * self.stations * self.cells**2 * self.models


USUAL = Size()
SIZES = {
    "usual": USUAL,
    "small": Size(days=10, stations=12, cells=12, models=2),
    "stations": replace(USUAL, stations=2000),
    "models": replace(USUAL, models=10),
    "grid": replace(USUAL, cells=500),
    "starts": replace(USUAL, days=365, starts_a_day=24),
    "all": Size(days=365, starts_a_day=24, stations=2000, cells=500, models=10),
}
# With everything large at once, a map of scores would add up half a million million values.
_FEATURES_OF_ALL = ("list", "verify", "forecast one start", "view forecast")


def _commands(size: Size, workspace: Path) -> dict[str, list[str]]:
    models = ["--models", ",".join(_MODELS[: size.models - 1])]
    verify, out = ["verify", "big", *models], str(workspace / "out")
    forecast, report = ["forecast", "big", "A"], ["report", "big", *models, "--out"]
    network = ["ppn", "--steps", "3", "--set", "channels=4", "--out", f"{out}.safetensors"]
    return {
        "list": ["list"],
        "verify": [*verify, "--by", "lead"],
        "verify by city and day": [*verify, "--by", "city,day", "--daily"],
        "verify scorecard": [*verify, "--analysis", "scorecard"],
        "verify pairs": [*verify, "--pairs", f"{out}.parquet"],
        "forecast one start": [*forecast, "--start", "2022-01-05T00:00", "--out", f"{out}.nc"],
        "forecast a period": [*forecast, "--period", "test", "--out", f"{out}-period.nc"],
        "report html": [*report, f"{out}.html"],
        "report slides": [*report, f"{out}.pptx"],
        "train": ["train", "big", *network],
        "archive": ["archive", "big"],
    }


def _measured(work: Callable[[], Any]) -> dict[str, Any]:
    """Its seconds, and the most memory that this process or one of its children held."""
    me, peak, done = psutil.Process(), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            for process in (me, *me.children()):
                with suppress(psutil.Error):
                    peak[0] = max(peak[0], process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    began, used, fault = time.perf_counter(), sum(os.times()[:4]), {}
    try:
        work()
    except Exception as error:
        fault = {"error": f"{type(error).__name__}: {error}"[-300:]}
    finally:
        seconds = time.perf_counter() - began
        done.set()
        watcher.join()
    megabytes = max(peak[0], me.memory_info().rss) // 10**6
    times = {"seconds": round(seconds, 2), "cpu_seconds": round(sum(os.times()[:4]) - used, 2)}
    return times | {"megabytes": megabytes} | fault


def _run_command(words: list[str], workspace: Path) -> None:
    command = [sys.executable, "-m", "aeroviz", *words, "--workspace", str(workspace)]
    alone = os.environ | {"AEROVIZ_DOWNLOADS": str(workspace)}  # without the downloaded examples
    ended = subprocess.run(command, env=alone, capture_output=True, check=False)
    if ended.returncode:
        raise RuntimeError(ended.stderr.decode(errors="replace").strip())


_app: list[Any] = []


def _measure_view(key: str, size: Size, workspace: Path) -> dict[str, Any]:
    """In one process, as a user goes from view to view, so that what it keeps adds up."""
    from tests.support.screen import open_shell

    def visit() -> None:
        if not _app:
            models = ",".join(_MODELS[: size.models - 1])
            _app.append(open_shell(workspace, f"case=big&view={key}&models={models}"))
        _app[0].state.view = key
        if fault := _app[0].session.problem or _fault_of(_app[0].view):
            raise RuntimeError(fault)

    return _measured(visit)


def _fault_of(view: Any) -> str:
    said = view._message.html if view._message.visible else ""
    return said if "could not be made" in said else ""


def _view_keys() -> list[str]:
    from aeroviz.ui.view import view_classes

    return list(view_classes())


def measure(name: str, wanted: Callable[[str], bool]) -> Iterator[tuple[str, dict[str, Any]]]:
    size = SIZES[name]
    with (
        empty_cache(),
        scratch_folder() as workspace,
        ProcessPoolExecutor(1, get_context("spawn")) as app,
    ):
        shape = (size.days, size.starts_a_day, size.stations, size.cells, size.models > 3)
        with ProcessPoolExecutor(1, get_context("spawn")) as writer:
            writer.submit(write_station_case, workspace, "big", *shape).result()
        for feature, words in _commands(size, workspace).items():
            if wanted(feature):
                yield feature, _measured(partial(_run_command, words, workspace))
        for key in app.submit(_view_keys).result():
            if wanted(f"view {key}"):
                yield f"view {key}", app.submit(_measure_view, key, size, workspace).result()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scale", description=__doc__)
    parser.add_argument("--size", action="append", choices=list(SIZES), help="by default, each")
    parser.add_argument("--only", action="append", help="the features whose names begin so")
    options = parser.parse_args()
    usual, failed = {}, False
    for name in [name for name in SIZES if name in (options.size or SIZES)]:

        def wanted(feature: str, name: str = name) -> bool:
            chosen = feature.startswith(tuple(options.only or [""]))
            return chosen and (name != "all" or feature in _FEATURES_OF_ALL)

        for feature, outcome in measure(name, wanted):
            if name == "usual":
                usual[feature] = max(outcome["cpu_seconds"], _LEAST_SECONDS)
            job = SIZES[name].job / USUAL.job
            if job > 1 and feature in usual:
                outcome |= {
                    "job": round(job, 1),
                    "time": round(outcome["cpu_seconds"] / usual[feature], 1),
                }
            slow = outcome.get("time", 0) > _NOISE * job
            passed = not (slow or "error" in outcome or outcome["megabytes"] > MOST_MEGABYTES)
            failed |= not passed
            line = {"size": name, "feature": feature, **outcome, "passed": passed}
            print(json.dumps(line), flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
