# Two threads deadlock and six wait for work. Then the main thread faults at address 16, deep in Python.
import ctypes
import json
import sys
import threading
import time

first, second, work = threading.Lock(), threading.Lock(), threading.Lock()
for lock in (first, second, work):
    lock.acquire()


def forward():
    second.acquire()


def backward():
    first.acquire()


def loader():
    work.acquire()


def frames_of(frame):
    while frame:
        code = frame.f_code
        yield [getattr(code, "co_qualname", code.co_name), code.co_filename, frame.f_lineno]
        frame = frame.f_back


def is_waiting(thread):
    with open(f"/proc/self/task/{thread.native_id}/stat") as file:
        is_asleep = file.read().rpartition(")")[2].split()[0] == "S"
    return is_asleep and sys._current_frames()[thread.ident].f_code.co_name in ("forward", "backward", "loader")


def record(address):
    """Writes down Python's own view of the callers' frames."""
    with open("frames.json", "w") as file:
        json.dump(list(frames_of(sys._getframe(1))), file)
    return address


class Modèle:
    def __init__(self, depth, fault):
        if fault:
            list(self.batches(depth))

    def batches(self, depth):
        yield sorted([depth], key=self.步)

    def 步(self, depth):
        password = "only-in-memory"
        if depth:
            return self.步(depth - 1)
        # A gap of many lines takes the long form in the line table.



        strlen(record(16))


strlen = ctypes.CDLL(None).strlen
threads = [threading.Thread(target=target, daemon=True) for target in [forward, backward] + [loader] * 6]
for thread in threads:
    thread.start()
for _ in range(3):  # A thread that waits for the GIL is asleep too, but not for long.
    while not (time.sleep(0.02) or all(map(is_waiting, threads))):
        pass
for step in range(100):  # The interpreter specialises a call that it has made often.
    Modèle(3, step == 99)
