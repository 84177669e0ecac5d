"""Kills commands at random moments, runs them out of disk space, and runs them in pairs.

After each mishap the user's files must be as they were, whatever else is in sight must be whole,
and the next run must give what an undisturbed one gives. It needs Linux or macOS.
"""

import argparse
import random
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.mishaps import JOBS, Bench, Fault

_LARGEST_SMALL_DISK = 2**30


def kill(bench: Bench, job: str, chance: random.Random, mid_write: bool) -> str | None:
    """What the job was doing when it was killed; None if it had finished by then."""
    undisturbed = bench.undisturbed(job)
    bench.reset()
    run, began = bench.start(job), time.monotonic()
    run.process.join(chance.uniform(0, undisturbed.seconds))
    # Writing takes so little of the time that chance alone would seldom meet it.
    while mid_write and run.process.is_alive() and not bench.half_written():
        pass
    if not run.kill():
        undisturbed.seconds = time.monotonic() - began  # The machine may be less busy by now.
        return None
    writing = bench.half_written()
    bench.check_recovery(job)
    return "killed while writing" if writing else "killed"


def fill(bench: Bench, job: str, chance: random.Random, small_disk: bool) -> str | None:
    """None if the space that was left turned out to be enough."""
    sizes = bench.undisturbed(job).sizes
    bench.reset()
    ballast = bench.folder / "ballast"
    if small_disk:
        spare = chance.randrange(sum(sizes))
        ballast.write_bytes(bytes(max(0, shutil.disk_usage(bench.folder).free - spare)))
    largest_file = None if small_disk else chance.randrange(chance.choice(sizes))
    status, complaint = bench.start(job, largest_file).finish()
    ballast.unlink(missing_ok=True)
    if status and (status != 2 or str(bench.folder) not in complaint):
        raise Fault(f"{job} on a full disk: status {status}, and no file is named: {complaint}")
    bench.check_recovery(job)
    return "out of space" if status else None


def share(bench: Bench, job: str) -> str:
    bench.undisturbed(job)
    bench.reset()
    for run in [bench.start(job), bench.start(job)]:
        run.succeed()
    bench.check_files(job, finished=True)
    return "run twice at once"


def mishaps(
    bench: Bench, jobs: list[str], kills: int, fills: int, seed: int, small_disk: bool = False
) -> Iterable[tuple[str, str]]:
    """Yields (job, what befell it) for each one that was survived."""
    chance = random.Random(seed)
    for number in range(kills + fills):
        turn, place = divmod(number, len(jobs))
        job, befell = jobs[place], None
        while befell is None:
            if number < kills:
                befell = kill(bench, job, chance, mid_write=turn % 2 == 0)
            else:
                befell = fill(bench, job, chance, small_disk)
        yield job, befell
    for job in jobs:
        yield job, share(bench, job)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.kills", description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--fills", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", action="append", choices=JOBS)
    parser.add_argument(
        "--small-disk",
        type=Path,
        metavar="DIR",
        help="a file system of 100 MB to 1 GB to fill; without one, files are limited in size",
    )
    options = parser.parse_args()
    disk = options.small_disk
    if disk and shutil.disk_usage(disk).total > _LARGEST_SMALL_DISK:
        parser.error(f"{disk} is on a disk of more than 1 GB, which will not be filled")
    survived: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory(prefix="aeroviz-", dir=disk) as folder:
        jobs = options.only or list(JOBS)
        counts = options.kills, options.fills
        for mishap in mishaps(
            Bench(Path(folder).resolve()), jobs, *counts, options.seed, bool(disk)
        ):
            survived[mishap] += 1
            print(*mishap, sep=": ", file=sys.stderr, flush=True)
    for (job, befell), count in sorted(survived.items()):
        print(f"{job:12}{befell:22}{count:3}")
    print(f"All {survived.total()} were survived.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
