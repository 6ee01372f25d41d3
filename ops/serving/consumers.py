"""huey's consumers, each a child process that is restarted if it dies."""

import os

from ops.serving.children import Child, end_with_parent

POLL_SECONDS = {"ingest": 0.5, "embed": 2, "sync": 2}


class Consumer:
    def __init__(self, queue: str) -> None:
        self.queue = queue
        self.child = Child("consume", queue)

    def revive(self) -> bool:
        if self.child.is_running():
            return False
        self.child.stop()
        self.child = Child("consume", self.queue)
        return True

    def stop(self) -> None:
        self.child.stop()


def consume(queue: str) -> None:
    from ops.serving.tasks import QUEUES

    end_with_parent()
    if queue == "embed":
        os.nice(19)
    QUEUES[queue].create_consumer(periodic=False, scheduler_interval=60, max_delay=POLL_SECONDS[queue]).run()
