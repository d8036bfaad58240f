"""Photographs the status page after an hour in a small lake.

cd tests && python3 -m support.screenshot ../docs/status.png
"""

import argparse
import contextlib
import tempfile
import time
import uuid
from pathlib import Path

from support.browser import chromium, emulate
from support.landfall import Daemon, Landfall
from support.s3 import DAY, HOUR, MINUTE, spark_files
from support.standin import Bucket, StandIn

MIB = 1 << 20
TEAMS = {"events": "ingest", "clicks": "web", "orders": "shop", "ledger": "finance"}


def play_minute(lake: Bucket, minute: int, open_batches: dict[str, list]) -> None:
    """events loses its batches from minute 30 on, and clicks crashes once."""
    folder = time.strftime("dt=%F/", time.gmtime(lake.server.clock.now()))
    for offset, name in enumerate(("events", "clicks", "orders")):
        if minute % 5 == offset:
            lost = (name == "events" and minute >= 30) or (name == "clicks" and minute == 21)
            write = f"{uuid.uuid4()}-{uuid.uuid4()}" if lost and name == "events" else None
            keys = spark_files(f"{name}/{folder}", 9 - 2 * offset + minute % 3, write)
            uploads = lake.begin(*keys, size=3 * MIB + 4321 * minute)
            open_batches[name] = [] if lost else uploads
        elif minute % 5 == offset + 2:
            lake.complete(*open_batches.pop(name))


def play_hour(landfall: Landfall, standin: StandIn) -> Daemon:
    lake = standin.bucket("lake")
    standin.clock.freeze(time.time() // 1 - HOUR)
    for n, name in enumerate(TEAMS):
        lake.generate(f"{name}/", "hive", 4100 - 937 * n, age=7 * HOUR if n == 3 else 200, span=DAY)
    jobs = [{"name": n, "url": lake.url(f"{n}/"), "labels": {"team": t}} for n, t in TEAMS.items()]
    config = landfall.config(jobs, defaults={"poll_interval": "1s"})
    daemon = landfall.use(standin).serve(config=config)
    open_batches: dict[str, list] = {}
    for minute in range(60):
        daemon.wait_polls(1, "ledger")
        standin.clock.advance(MINUTE)
        play_minute(lake, minute, open_batches)
    return daemon


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        browser = stack.enter_context(chromium(folder))
        standin = stack.enter_context(StandIn())
        landfall = stack.enter_context(Landfall(folder)).use(standin)
        browser.get(play_hour(landfall, standin).url)
        emulate(browser, 1100)
        height = browser.execute_script("return document.body.offsetHeight")
        emulate(browser, 1100, height)
        browser.save_screenshot(str(args.file))


if __name__ == "__main__":
    main()
