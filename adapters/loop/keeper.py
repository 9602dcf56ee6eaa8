"""A script that starts one command and stays the ancestor of all that it starts.

On Linux it adopts orphans, so a process that leaves its session and clears its environment is
still found below it. It writes the command's exit code to a pipe, and ends with the last orphan.

    python -I -S keeper.py PIPE PROGRAM [ARGUMENT]...
"""

# It starts for every command, and `signal` and `contextlib` would add half again to its start.
import _signal as signal  # type: ignore[import-not-found]
import os
import sys

_PR_SET_CHILD_SUBREAPER = 36


def keep(report: int, command: list[str]) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.set_inheritable(report, False)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    restored = (signal.SIGTERM, signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ)
    try:
        child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=restored)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os.write(report, b"127" if isinstance(error, FileNotFoundError) else b"126")
        return
    os.closerange(0, 3)
    while True:
        try:
            ended, status = os.wait()
            if ended == child:
                os.write(report, b"%d" % os.waitstatus_to_exitcode(status))
        except BrokenPipeError:
            continue
        except ChildProcessError:
            return


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
    os._exit(0)
