"""The real dispatcher on a fake clock, with no threads, so that hours take milliseconds."""

import heapq

from ralph.adapters.call_pool import CallPool, Finished
from ralph.application import CallFailed


class FakeTimePool(CallPool):
    """A call is answered as it is launched, and the answer arrives `latency()` seconds later."""

    def __init__(self, latency=lambda: 1.0):
        super().__init__()
        self.time = 1000.0
        self.most_in_flight = 0
        self._latency = latency
        self._arrivals = []

    @property
    def elapsed(self):
        return self.time - 1000.0

    @property
    def in_flight(self):
        return len(self._arrivals)

    def now(self):
        return self.time

    def launch(self, call, client, request):
        try:
            answer = client.complete(request)
        except CallFailed as failed:
            answer = failed
        seconds = self._latency()
        heapq.heappush(self._arrivals, (self.time + seconds, Finished(call, answer, seconds)))
        self.most_in_flight = max(self.most_in_flight, self.in_flight)

    def wait(self, seconds):
        self.time = min([self.time + seconds, *(due for due, _ in self._arrivals[:1])])
        finished = []
        while self._arrivals and self._arrivals[0][0] <= self.time:
            finished.append(heapq.heappop(self._arrivals)[1])
        return finished
