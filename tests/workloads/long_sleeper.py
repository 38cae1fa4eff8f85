"""One thread sleeps, while another naps under 12,000 new functions with 18 MB of names."""

import threading
import time
from types import FunctionType


def long_sleeper():
    done.wait()


def nap():
    time.sleep(1e-5)


done = threading.Event()
time.sleep(0.3)
threading.Thread(target=long_sleeper, daemon=True).start()
for number in range(12000):
    names = {"co_name": f"nap_{number:0500}", "co_filename": f"/{number:01000}"}
    if hasattr(nap.__code__, "co_qualname"):
        names["co_qualname"] = names["co_name"]
    FunctionType(nap.__code__.replace(**names), globals())()
time.sleep(2.5)
done.set()
