"""The service's figures, as Prometheus reads them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from sublance.live import views
from sublance.live.service import Service
from sublance.live.statuses import STATUSES

_GAUGES = {
    "estimate": "The current estimate. Absent while there is none.",
    "low": "The low end of its band.",
    "high": "The high end of its band.",
    "status": f"The place of the status among: {', '.join(STATUSES)}.",
    "age_seconds": "The age of the last estimated reading.",
    "rmse": "The error on the recent lab results.",
    "baseline_rmse": "The same for repeating the last result.",
    "coverage": "The share of recent results inside the band.",
    "drift": "1 while the drift alarm is on.",
    "flagged_groups": "How many groups, such as pots, need a look.",
    "link_faults": "How many plant links have a fault.",
    "unmatched_results": "Lab results that named no reading.",
    "results_not_learned": "Lab results that were not learned, for any reason.",
}


@dataclass(eq=False)
class Metrics(Collector):
    service: Service

    def collect(self) -> Iterator[Metric]:
        gauges = {
            key: GaugeMetricFamily(f"sublance_{key}", text, labels=["sensor"])
            for key, text in _GAUGES.items()
        }
        for name in self.service.sensors:
            state = views.state(self.service.sensor(name))
            figures: dict[str, Any] = {**state, **state["recent"]}
            figures["status"] = STATUSES.index(state["status"])
            figures["drift"] = bool(figures["drift"])
            figures["flagged_groups"] = len(state["flagged_groups"])
            figures["link_faults"] = sum(map(bool, state["links"].values()))
            for key, gauge in gauges.items():
                if figures[key] is not None:
                    gauge.add_metric([name], float(figures[key]))
        yield from gauges.values()
        events = CounterMetricFamily(
            "sublance_events", "Events answered since the start.", labels=["sensor", "kind"]
        )
        for labels, count in self.service.taken.items():
            events.add_metric(labels, count)
        yield events
        fault = bool(self.service.fault)
        yield GaugeMetricFamily("sublance_journal_fault", "1 while writes fail.", float(fault))
