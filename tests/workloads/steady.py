"""Three functions that share the time about 5:3:2. The argument is the CPU seconds to run for.

It ends by printing the CPU time of each.
"""

import os
import sys
import time


def spin(rounds):
    total = 0
    for number in range(rounds):
        total += number * number
    return total


def heavy():
    return spin(50000)


def light(rounds):
    return spin(rounds)


class Worker:
    def medium(self):
        return spin(30000)


def through_c():
    return list(map(light, [20000]))


def main(seconds):
    times = {heavy: 0, Worker().medium: 0, through_c: 0}
    print("ready", flush=True)
    while sum(times.values()) < seconds:
        for function in times:
            start = time.thread_time()
            function()
            times[function] += time.thread_time() - start
    print(*times.values(), flush=True)
    os._exit(0)


main(float(sys.argv[1]))
