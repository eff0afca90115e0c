"""Runs with the fault that argv[1] names, until stdin closes."""

import json
import os
import socket
import sys
import threading
import time


def sleep_with_lock(lock):
    while True:
        with lock:
            time.sleep(0.05)
        time.sleep(0.001)


values = {}
if sys.argv[1] == "lock":
    shared_lock = threading.Lock()
    for _ in range(8):
        threading.Thread(target=sleep_with_lock, args=[shared_lock], daemon=True).start()
else:
    listener = socket.create_server(("127.0.0.1", 0))
    values["port"] = listener.getsockname()[1]
    for _ in range(2):
        if os.fork() == 0:
            connection = listener.accept()
            time.sleep(60)
            os._exit(0)
print(json.dumps(values), flush=True)
sys.stdin.read()
