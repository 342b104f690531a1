"""The measures in Prometheus's text format."""

from collections.abc import Iterable, Iterator

from ontick_driver.usecases.programs.metrics import RECENT_RUNS, Measures

Samples = Iterable[tuple[dict[str, str], float]]


def exposition(measures: Measures) -> str:
    late = measures.lateness
    schedules = measures.schedules
    families: list[tuple[str, str, str, Samples]] = [
        ("drivers_online", "gauge", "Drivers that claim this queue's slots.", [({}, measures.drivers)]),
        ("inbox_items", "gauge", "Open inbox items.", [({}, measures.open_items)]),
        (
            "runs_in_flight",
            "gauge",
            "Runs that have not ended.",
            [({"state": "running"}, measures.running), ({"state": "waiting"}, measures.queued)],
        ),
        (
            "lateness_seconds",
            "summary",
            f"From slot to start, less jitter, over the last {RECENT_RUNS} fires.",
            [({"quantile": str(q)}, late[round(q * (len(late) - 1))] / 1000) for q in (0.5, 0.99, 1) if late],
        ),
        (
            "slots_last_day",
            "gauge",
            "What became of the slots of the last 24 hours that are in history.",
            [({"outcome": it, "reason": reason or ""}, count) for it, reason, count in measures.slots_of_last_day],
        ),
        (
            "events_last_day",
            "gauge",
            "What became of the events of the last 24 hours that are in history.",
            [
                ({"trigger": trigger, "outcome": outcome, "reason": reason or ""}, count)
                for trigger, outcome, reason, count in measures.events_of_last_day
            ],
        ),
        (
            "events_waiting",
            "gauge",
            "Each schedule's events that wait their turn. Absent if it has none.",
            [({"schedule": schedule_id}, count) for schedule_id, count in measures.events_waiting.items()],
        ),
        (
            "runs_total",
            "counter",
            "Each schedule's runs that have ended.",
            (
                ({"schedule": it.schedule_id, "outcome": outcome}, count)
                for it in schedules
                for outcome, count in (("succeeded", it.succeeded), ("failed", it.failed))
            ),
        ),
        (
            "last_success_age_seconds",
            "gauge",
            "Time since each schedule's last success. Absent until it has one.",
            (
                ({"schedule": it.schedule_id}, (measures.now - it.last_success) / 1000)
                for it in schedules
                if it.last_success
            ),
        ),
    ]
    return "".join(line for family in families for line in _lines(*family))


def _lines(name: str, kind: str, meaning: str, samples: Samples) -> Iterator[str]:
    yield f"# HELP ontick_{name} {meaning}\n# TYPE ontick_{name} {kind}\n"
    for labels, value in samples:
        pairs = ",".join(f'{key}="{_escaped(text)}"' for key, text in labels.items())
        yield f"ontick_{name}{{{pairs}}} {value}\n" if pairs else f"ontick_{name} {value}\n"


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
