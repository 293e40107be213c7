"""What the child may see of this machine: the Python installation, less bellcheck, and none of the environment."""

import os
import sys
import sysconfig
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /nix/store /etc/ld.so.cache /etc/localtime /usr/share/zoneinfo
    /usr/share/fonts /dev/urandom /dev/zero /sys/devices/system/cpu /proc/cpuinfo /proc/meminfo /proc/stat
"""
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# Without these, Python or numpy may not start, or may pick kernels that are wrong for the processor.
INHERITED = ("SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def library_path() -> list[str]:
    """The folders of installed packages. The rest of `sys.path` is the user's own, such as the working folder."""
    folders = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    specs = (find_spec(name) for name in ("numpy", "gymnasium", "py_landlock"))
    folders += [str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin]
    return list(dict.fromkeys(map(os.path.abspath, folders)))


def installation() -> list[str]:
    return [*SYSTEM.split(), os.path.join(sys.base_prefix, "lib"), os.path.dirname(os.__file__), *library_path()]


def references() -> list[str]:
    """Where the right answers are: this bellcheck, and any other that is installed with this Python."""
    base = sysconfig.get_path("purelib", vars={"base": sys.base_prefix})
    copies = [os.path.join(folder, "bellcheck") for folder in (base, *library_path())]
    oracle = Path(__file__).parents[1]
    algorithms = import_module("...algorithms", __package__).__path__[0]
    return [*filter(os.path.isdir, copies), algorithms, str(oracle), str(oracle.with_name("theory"))]


def environment(home: Path) -> dict[str, str]:
    return (
        {name: os.environ[name] for name in INHERITED if name in os.environ}
        | dict.fromkeys(ONE_THREAD, "1")
        | dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP"), str(home))
        | {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "SDL_VIDEODRIVER": "dummy", "MALLOC_ARENA_MAX": "1"}
    )
