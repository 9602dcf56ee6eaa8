"""Fork from a test, in a worker of pytest-xdist."""

import threading
import warnings
from contextlib import contextmanager


@contextmanager
def beside_xdists_thread():
    """Python warns of any second thread, and a worker always has the one that reads its orders.

    No child uses that channel. A thread of Ralph's or of a test's still gets the warning, since
    `threading` counts those and not xdist's.
    """
    for thread in {*threading.enumerate()} - {threading.current_thread()}:
        thread.join(0.2)  # A run's idle workers end a moment after it returns.
    with warnings.catch_warnings():
        if threading.active_count() == 1:
            warnings.filterwarnings("ignore", "This process .* multi-threaded", DeprecationWarning)
        yield
