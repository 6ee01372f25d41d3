"""Holds each token to its number of requests a minute."""

import time
from collections import deque


class RateLimiter:
    """Counts requests over the last minute."""

    def __init__(self) -> None:
        self.times: dict[str, deque[float]] = {}

    def seconds_to_wait(self, key: str, limit: int) -> int:
        """Says how long a request must wait. If that is 0, the request has been counted."""
        times = self.times.setdefault(key, deque())
        moment = time.monotonic()
        while times and times[0] <= moment - 60:
            times.popleft()
        if len(times) >= limit:
            return int(times[0] + 60 - moment) + 1
        times.append(moment)
        return 0
