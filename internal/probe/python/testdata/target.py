"""Puts threads in known waits, and reports their IDs after each command."""

import concurrent.futures
import ctypes
import gc
import json
import queue
import sys
import threading
import time

report = {
    "minor": sys.version_info.minor,
    "has_gil": int(getattr(sys, "_is_gil_enabled", lambda: True)()),
    "main": threading.get_native_id(),
}


def start_threads(group, count, function):
    for index in range(count):
        thread = threading.Thread(target=function, daemon=True)
        thread.start()
        report[f"{group}/{index}"] = thread.native_id


def park_threads():
    lock, recursive_lock = threading.Lock(), threading.RLock()
    lock.acquire()
    recursive_lock.acquire()
    start_threads("lock", 5, lambda: lock.__enter__())
    start_threads("timed_lock", 1, lambda: lock.acquire(timeout=3600))
    start_threads("rlock", 2, recursive_lock.acquire)
    start_threads("event", 3, threading.Event().wait)
    start_threads("queue", 3, queue.Queue().get)
    start_threads("sleep", 2, lambda: time.sleep(3600))
    executor, barrier = concurrent.futures.ThreadPoolExecutor(4), threading.Barrier(4)

    def get_worker_id(_):
        barrier.wait()
        return threading.get_native_id()

    for index, worker_id in enumerate(executor.map(get_worker_id, range(4))):
        report[f"executor/{index}"] = worker_id
    return executor


def poll_forever():
    while True:
        time.sleep(0.05)


def print_report():
    print(json.dumps(report), flush=True)


for line in sys.stdin:
    command = line.strip()
    if command == "park":
        idle_executor = park_threads()
    elif command == "collect":
        for _ in range(500):
            gc.collect(1)
    elif command == "hold":
        sys.setswitchinterval(0.5)
        start_threads("gil", 3, poll_forever)
        print_report()
        # A call through PyDLL keeps the GIL, and this one uses no CPU time.
        ctypes.PyDLL(None).sleep(600)
    print_report()
