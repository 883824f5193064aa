"""The timer for svmserve and its peers alike."""

import time


def best_time(work, budget=1.5, most=200):
    """The least of several runs. A run that takes over 5 seconds is not repeated."""
    times = []
    while not times or (
        times[0] < 5 and (len(times) < 2 or sum(times) < budget) and len(times) < most
    ):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)
