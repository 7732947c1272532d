"""Celery's scheduler, with its slow tasks spread out, and for a clock that may be set back."""

from datetime import timedelta
from typing import Any

from celery import beat

_NONE, _MINUTE = timedelta(), timedelta(minutes=1)
# Its multiples fall evenly round a circle, however many there are.
_GOLDEN_TURN = 0.382


class Scheduler(beat.Scheduler):
    def setup_schedule(self) -> None:
        """Together, the tasks of each minute would take every core from the polls."""
        super().setup_schedule()
        # Celery's own clean-up goes by the calendar, and has no period.
        slow = [entry for entry in self.schedule.values() if getattr(entry.schedule, "run_every", _NONE) >= _MINUTE]
        for place, entry in enumerate(sorted(slow, key=lambda entry: entry.schedule.run_every)):
            entry.last_run_at -= _MINUTE * (place * _GOLDEN_TURN % 1)

    def tick(self, *arguments: Any, **options: Any) -> Any:
        """Celery's own would send nothing until the clock had caught up, and so no alert would be raised."""
        now = self.app.now()
        if ahead := [entry for entry in self.schedule.values() if entry.last_run_at > now]:
            for entry in ahead:
                entry.last_run_at = now
            self.populate_heap()
        return super().tick(*arguments, **options)
