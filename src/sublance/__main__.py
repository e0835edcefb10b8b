"""The `sublance` program. It imports nothing until Ctrl-C can stop it quietly."""

import sys


def main() -> None:
    try:
        import signal

        if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # a background job ignores it
            signal.signal(signal.SIGINT, _stop_quietly)
    except KeyboardInterrupt:  # even that import takes some milliseconds
        sys.exit(130)
    from sublance import cli

    cli.main()


def _stop_quietly(signal_number: int, frame: object) -> None:
    """Raise KeyboardInterrupt as Python does, so that half-written files are still removed.

    Catching it further up would not do: a library that is interrupted while it is being imported
    may raise some other error in its place, or report it from a thread or at exit.
    """
    import threading
    import warnings

    def say_nothing(*error: object) -> None:
        pass

    sys.excepthook = sys.unraisablehook = threading.excepthook = say_nothing
    warnings.simplefilter("ignore")
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
