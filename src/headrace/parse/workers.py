"""Share pure work among forked processes, where there is enough of it to pay."""

import mmap
import os
import threading
from collections.abc import Callable, Iterator

_MOST_WORKERS = 8


def worker_count(items: int, least_each: int) -> int:
    # A fork copies only the calling thread, so another thread's locks would stay held for ever.
    if not hasattr(os, "sched_getaffinity") or threading.active_count() > 1:
        return 1
    return max(1, min(len(os.sched_getaffinity(0)), _MOST_WORKERS, items // least_each))


def share(
    items: int,
    workers: int,
    in_child: Callable[[Iterator[int]], bytes],
    in_parent: Callable[[Iterator[int]], None],
) -> list[bytes]:
    """Hand out the numbers below `items`, and return what the children give back.

    Now and then two workers get the same number, and a child that fails gives nothing.
    """
    claimed = mmap.mmap(-1, items)

    def numbers(worker: int) -> Iterator[int]:
        # Neighbours are alike, so each worker keeps to its own stretch until that is done.
        own = range(items * worker // workers, items * (worker + 1) // workers)
        for number in (*own, *reversed(range(items))):
            if not claimed[number]:
                claimed[number] = 1
                yield number

    children = []
    for worker in range(1, workers):
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.close(reading)
                with open(writing, "wb") as pipe:
                    pipe.write(in_child(numbers(worker)))
                os._exit(0)
            finally:
                os._exit(1)
        os.close(writing)
        children.append((child, reading))
    answers = []
    try:
        in_parent(numbers(0))
    finally:
        claimed[:] = b"\1" * items
        for child, reading in children:
            with open(reading, "rb", buffering=0) as source:
                answer = source.readall()
            if os.waitpid(child, 0)[1] == 0:
                answers.append(answer)
    return answers
