"""This process's counts since it started, in Prometheus' format."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from horncell.accounting.ledger import Entry
from horncell.accounting.load import Load
from horncell.call import Caller
from horncell.catalog.mesh import Meshes
from horncell.system import Service, System
from horncell.tasks.service import Tasks
from horncell.visibility import sees

BOUNDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10.0, 60.0)  # Seconds.


@dataclass(slots=True)
class Series:
    statuses: Counter[str] = field(default_factory=Counter)
    buckets: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    seconds: float = 0
    credits: int = 0


class Metrics(Service):
    def __init__(self, system: System) -> None:
        super().__init__(system)
        self._series: defaultdict[tuple[str, str, str], Series] = defaultdict(Series)

    def note(self, entry: Entry) -> None:
        series = self._series[entry.ctx.caller.account, entry.ctx.caller.server, entry.ctx.tool]
        series.statuses[entry.status] += 1
        series.buckets[bisect_left(BOUNDS, entry.seconds)] += 1
        series.seconds += entry.seconds
        series.credits += entry.charged

    def text(self, caller: Caller) -> bytes:
        """The operator sees everything, and anyone else their own calls."""
        from prometheus_client import generate_latest

        families = [*self._of_calls(caller), *(self._of_process(caller) if caller.operator else ())]
        return generate_latest(_Collected(families))

    def _of_calls(self, caller: Caller) -> list[Any]:
        from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily

        labels, bounds = ["account", "server", "tool"], [*map(str, BOUNDS), "+Inf"]
        calls = CounterMetricFamily("horncell_calls", "Calls that have ended.", labels=[*labels, "status"])
        credits = CounterMetricFamily("horncell_credits", "Credits charged.", labels=labels)
        seconds = HistogramMetricFamily("horncell_call_seconds", "How long calls ran.", labels=labels)
        for key, series in self._series.items():
            if caller.operator or (key[0] == caller.account and sees(caller.server, key[1])):
                for status, count in series.statuses.items():
                    calls.add_metric([*key, status], count)
                credits.add_metric(key, series.credits)
                seconds.add_metric(
                    key, [*zip(bounds, accumulate(series.buckets), strict=True)], series.seconds
                )
        return [calls, credits, seconds]

    def _of_process(self, caller: Caller) -> Iterator[Any]:
        from prometheus_client import PROCESS_COLLECTOR
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        mesh = self.system[Meshes].of(caller)
        yield GaugeMetricFamily("horncell_tools", "Tools in the catalog.", len(mesh.tools))
        yield GaugeMetricFamily(
            "horncell_tasks_running", "Background calls.", len(self.system[Tasks].running)
        )
        problems = GaugeMetricFamily("horncell_problem", "What `doctor` reports on.", labels=["source"])
        for source in mesh.problems:
            problems.add_metric([source], 1)
        yield problems
        used = GaugeMetricFamily("horncell_load", "Calls, or bytes of requests, under way.", labels=["of"])
        refused = CounterMetricFamily("horncell_overloads", "Requests refused for load.", labels=["of"])
        for name in ("calls", "background", "waits", "bodies"):
            gauge = getattr(self.system[Load], name)
            used.add_metric([name], gauge.total)
            refused.add_metric([name], gauge.refusals)
        yield from (used, refused)
        yield from PROCESS_COLLECTOR.collect()


@dataclass
class _Collected:
    families: list[Any]

    def collect(self) -> list[Any]:
        return self.families
