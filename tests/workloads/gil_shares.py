"""Two threads hold the GIL, 3 to 1, while three others want it. Usage: gil_shares.py SECONDS"""

import ctypes
import sys
import threading
import time

# A PyDLL's function is called with the GIL held, so this holds it and needs no CPU.
sleep_with_gil = ctypes.PyDLL(None).usleep
until = time.monotonic() + float(sys.argv[1])
long_turn, short_turn = threading.Semaphore(1), threading.Semaphore(0)


def hold_long():
    sleep_with_gil(63000)


def hold_short():
    sleep_with_gil(21000)


def take_turns(hold, mine, other):
    while time.monotonic() < until:
        mine.acquire()
        hold()
        time.sleep(0.002)
        other.release()
    other.release()


def serve():
    while time.monotonic() < until:
        time.sleep(0.0002)


for _ in range(3):
    threading.Thread(target=serve).start()
threading.Thread(target=take_turns, args=(hold_long, long_turn, short_turn)).start()
take_turns(hold_short, short_turn, long_turn)
