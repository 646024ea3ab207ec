"""`python timer.py FD COMMAND...` runs the command, and writes its exit status and what it used to that descriptor.

Linux starts a child's peak memory at its parent's. So the parent must be this small process, not the benchmark's.
"""

import os
import sys
from signal import SIGPIPE, SIGXFSZ
from time import perf_counter

if __name__ == "__main__":
    report, command = int(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(report, False)
    start = perf_counter()
    try:
        # Python ignores these signals, and the command would too.
        child = os.posix_spawnp(command[0], command, os.environ, setsigdef=(SIGPIPE, SIGXFSZ))
        _, status, usage = os.wait4(child, 0)
    except OSError as error:
        sys.exit(str(error))
    figures = (perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, usage.ru_inblock)
    os.write(report, " ".join(map(str, (os.waitstatus_to_exitcode(status), *figures))).encode())
