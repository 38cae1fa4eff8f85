"""Each function's start line ends in a comment that gives its name."""
import time


def unchanged(function):
    return function


@unchanged  # starts: outer
def outer(*steps):
    while time.process_time() < 0.25:
        for step in steps:
            step()


outer(
    lambda: sum(range(9000)),  # starts: <lambda>
    lambda: max(range(9000)),  # starts: <lambda>
)
