"""Celery's scheduler, for a clock that may be set back."""

from typing import Any

from celery import beat


class Scheduler(beat.Scheduler):
    def tick(self, *arguments: Any, **options: Any) -> Any:
        """Celery's own would send nothing until the clock had caught up, and so no alert would be raised."""
        now = self.app.now()
        if ahead := [entry for entry in self.schedule.values() if entry.last_run_at > now]:
            for entry in ahead:
                entry.last_run_at = now
            self.populate_heap()
        return super().tick(*arguments, **options)
