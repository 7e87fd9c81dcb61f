"""SIGKILL under load, again and again, with an audit after each: `faults [KILLS] [postgresql]`."""

import random
import sys
import tempfile
import time

from rich.progress import track

from fault_support import Outlet, Traffic
from postgres import common

kills, chance = int(sys.argv[1]) if sys.argv[1:] else 100, random.Random(1)
store = common().database() if "postgresql" in sys.argv else None
with tempfile.TemporaryDirectory() as folder, Outlet(folder, store=store) as server:
    traffic = Traffic(server)
    for _ in track(range(kills), "Killing"):
        with traffic.flowing():
            traffic.until(more=chance.randrange(1, 60))
            time.sleep(chance.random() / 20)
            server.stop(kill=True)
        server.start()
        traffic.audit()
    [(interrupted,)] = server.stored("SELECT count(*) FROM executions WHERE status = 'interrupted'")
print(f"{kills} kills (target 100) interrupted {interrupted} calls. Replies: {dict(traffic.outcomes)}")
print("Nothing lost, and nothing twice:", ", ".join(f"{n:,} {what}" for what, n in traffic.totals.items()))
