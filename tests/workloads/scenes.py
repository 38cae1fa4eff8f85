"""Python's ways to shape a stack. Arguments: the CPU seconds for each scene, then scenes' names."""

import os
import sys
import threading
import time
import zlib

SECONDS = float(sys.argv[1])


def rounds(seconds=SECONDS):
    """Goes on for this much CPU time. It leaves out a stall of the machine, as workload.h does."""
    clock, last = time.thread_time(), 0
    while seconds > 0:
        yield
        before, clock = clock, time.thread_time()
        last = min(clock - before, 3 * last + 0.005)
        seconds -= last


def burn(seconds=SECONDS):
    for _ in rounds(seconds):
        for _ in range(20000):  # the hot line
            pass


def with_gil():
    burn()


def without_gil():
    data = os.urandom(1 << 18)
    for _ in rounds():
        zlib.compress(data)


def threads():
    done = threading.Event()
    busy = [threading.Thread(target=target) for target in (with_gil, without_gil)]
    idle = [threading.Thread(target=done.wait) for _ in range(20)]
    for thread in busy + idle:
        thread.start()
    for thread in busy:
        thread.join()
    done.set()


def produce():
    for _ in range(10):
        yield burn(SECONDS / 10)


def delegate():
    yield from produce()


def generators():
    for _ in delegate():
        pass


async def handle(sleep):
    for _ in range(10):
        burn(SECONDS / 20)
        await sleep(0)


async def serve(sleep):
    await handle(sleep)


def coroutines():
    import asyncio

    async def both():
        await asyncio.gather(serve(asyncio.sleep), serve(asyncio.sleep))

    asyncio.run(both())


def worker(seconds):
    burn(seconds)
    os._exit(0)


def forks(count=2):
    for _ in range(count):
        os.waitpid(os.fork() or worker(SECONDS / count), 0)


def brief_forks():
    burn(0.1)
    forks(round(SECONDS / 0.002))


def fork_from_thread():
    thread = threading.Thread(target=forks)
    thread.start()
    thread.join()


def define(name, file, padding=0):
    scope = {"burn": burn}
    source = "\n" * padding + f"def {name}(seconds):\n    burn(seconds)\n"
    exec(compile(source, file, "exec"), scope)
    return scope.pop(name)


def unicode_names():
    for name, file in ("café", "é.py"), ("計算" * 100, "模块.py"), ("𠮷", "/long" * 300 + "/😀.py"):
        define(name, file)(SECONDS / 3)


def hostile_names():
    function = define("f", "f.py")
    subclass = type("Subclass", (str,), {})
    names = {"co_name": "</script>\x1b[2J;\0\n", "co_filename": subclass("\udcff<&.py")}
    if sys.version_info >= (3, 11):
        names["co_qualname"] = names["co_name"]
    function.__code__ = function.__code__.replace(**names)
    function(SECONDS)


def call_even(function):
    function(SECONDS / 40)


def call_odd(function):
    function(SECONDS / 40)


def reused_code():
    """Each function is freed before the next is made, and differs from it in one character."""
    addresses = set()
    for number in range(40):
        function = define(f"made_{number:02}", f"{'/deep' * 40}/made_{number:02}.py")
        addresses.add(id(function.__code__))
        (call_odd if number % 2 else call_even)(function)
        del function
    print("code addresses:", len(addresses), file=sys.stderr)


class Finalized:
    def __del__(self):
        burn(SECONDS / 100)


def drop(_):
    local = Finalized()  # noqa: F841


def finalizers():
    list(map(drop, range(100)))


class Constructed:
    def __init__(self):
        burn(SECONDS / 200)


def constructors():
    for _ in range(200):
        Constructed()


class Rare:
    def __pos__(self):
        burn()


def rare_instructions():
    return +Rare()


def key(number):
    return -number


def callbacks():
    """Enters and leaves the eval loop as often as can be."""
    numbers = list(range(20000))
    for _ in rounds():
        max(numbers, key=key)


def recurse(depth):
    return recurse(depth - 1) if depth else burn()


def deep():
    recurse(150)


def too_deep():
    sys.setrecursionlimit(5000)
    recurse(1500)


def long_function():
    scope = {"burn": burn}
    source = "def lengthy(x):\n" + "    x = x + 1\n" * 2000 + "    burn()\n"
    exec(compile(source, "lengthy.py", "exec"), scope)
    scope["lengthy"](0)


def edited_function():
    """Its two versions have line tables that differ only at the end."""
    for gap in 1, 2:
        scope = {"burn": burn}
        source = "def edited(x):\n" + "    x = x + 1\n" * 2000 + "\n" * (gap + 4) + "    burn()\n"
        exec(compile(source, "edited.py", "exec"), scope)
        scope["edited"](0)


def system_calls():
    with open("/dev/zero", "rb", buffering=0) as zero:
        buffer = bytearray(1 << 20)
        for _ in rounds():
            zero.readinto(buffer)


def nap():
    time.sleep(0.02)


def naps():
    print("ready", flush=True)
    for _ in range(round(SECONDS / 0.02)):
        nap()


def long_nap():
    print("ready", flush=True)
    time.sleep(1000)


def in_greenlet():
    burn()


def greenlets():
    import greenlet

    greenlet.greenlet(in_greenlet).switch()


def subinterpreter():
    import _interpreters

    source = f"""if True:
        import time
        def inside(until=time.thread_time() + {2 * SECONDS}):
            while time.thread_time() < until:
                sum(range(5000))
        inside()"""
    interpreter = _interpreters.create()
    _interpreters.run_string(interpreter, source)
    _interpreters.destroy(interpreter)


for scene in sys.argv[2:]:
    globals()[scene]()
