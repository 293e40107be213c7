"""Compiles the runner and the sweeps in another process, into the disk cache, while the exact checks run here."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """If the other process fails, or the cache can't be written, this one compiles for itself later."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet) as helper:
        try:
            yield
        except BaseException:
            helper.kill()
            raise


if __name__ == "__main__":
    from ..algorithms.sweeps import modified_policy_iteration
    from .certificates import certify
    from .convergence import dense_mdp

    certify(dense_mdp(0), steps=1)
    modified_policy_iteration(dense_mdp(0), 1e-6)
