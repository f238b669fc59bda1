"""For `held_at` in tests/support.py: each Python process loads this from its PYTHONPATH."""

import os
import sys
import time
from fnmatch import fnmatch


def hold(event, arguments):
    while event == "open" and fnmatch(str(arguments[0]), os.environ["SEAL_TEST_HELD_AT"]):
        time.sleep(0.05)


sys.addaudithook(hold)
