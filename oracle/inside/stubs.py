"""Stand-ins for plotting libraries, progress bars and modules that are missing."""

import dis
import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

# Never imported, even where installed: they are slow, open windows or use the network, and teach the table nothing.
SILENCED = {
    *("matplotlib", "mpl_toolkits", "pylab", "seaborn", "plotly", "bokeh", "altair", "PIL", "cv2", "imageio"),
    *("IPython", "ipywidgets", "google", "jdc", "pygame", "pyglet", "tkinter", "turtle", "pyvirtualdisplay"),
    *("wandb", "tensorboardX", "huggingface_hub", "moviepy", "webbrowser", "bellcheck"),
}


class StubBase:
    """What a class gets when it inherits from a stub."""

    def __init__(self, *_: Any, **__: Any) -> None:
        pass


class Stub:
    """Accepts anything. `leaned_on` hears when one is used as a number or a truth value, which may change results."""

    __array_ufunc__ = None  # so that `array + stub` is a stub

    def __init__(self, leaned_on: Callable[[], None] = lambda: None) -> None:
        self.__dict__["_leaned_on"] = leaned_on

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        decorating = len(arguments) == 1 and not keywords and hasattr(arguments[0], "__qualname__")
        return arguments[0] if decorating else self

    def __iter__(self) -> Iterator[Any]:
        """As many items as the caller unpacks, for `fig, ax = plt.subplots()`."""
        caller = sys._getframe(1)
        operation, count = caller.f_code.co_code[caller.f_lasti : caller.f_lasti + 2]
        return iter([self] * (count if dis.opname[operation] == "UNPACK_SEQUENCE" else 0))

    def __mro_entries__(self, bases: tuple[Any, ...]) -> tuple[type, ...]:
        return (type("Stub", (StubBase,), {}),)

    def __index__(self) -> int:
        self._leaned_on()
        return 0

    def __float__(self) -> float:
        return float(self.__index__())

    def __bool__(self) -> bool:
        return bool(self.__index__())

    def __format__(self, _: str) -> str:
        return "stub"

    def _same(self, *_: Any) -> "Stub":
        return self

    def _nothing(self, *_: Any) -> None:
        pass

    __len__ = __index__
    __setattr__ = __setitem__ = __exit__ = _nothing
    __getitem__ = __enter__ = __neg__ = __abs__ = __round__ = __deepcopy__ = __lt__ = __le__ = __gt__ = __ge__ = _same
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __pow__ = _same
    __floordiv__ = __mod__ = __or__ = __ror__ = _same


def stub_module(name: str, stub: Stub, starred: Iterable[str] = (), **real: Any) -> ModuleType:
    """A module in which every other name is `stub`. `starred` are the names that a star import should bring."""
    module = ModuleType(name)
    module.__dict__.update(real, __all__=[*real, *starred], __getattr__=stub.__getattr__)
    return module


class Bar(Stub):
    """A progress bar that only passes its items on."""

    def __init__(self, iterable: Iterable[Any] = (), *_: Any, **__: Any) -> None:
        super().__init__()
        self.__dict__["items"] = iterable

    def __iter__(self) -> Iterator[Any]:
        return iter(self.items)

    def __bool__(self) -> bool:
        return True

    @staticmethod
    def write(*_: Any, **__: Any) -> None:
        pass


def progress_module() -> ModuleType:
    def trange(*bounds: int, **_: Any) -> Bar:
        return Bar(range(*bounds))

    module = stub_module("tqdm", Stub(), tqdm=Bar, tqdm_notebook=Bar, trange=trange, tnrange=trange)
    module.__dict__.update(auto=module, notebook=module, autonotebook=module)
    return module
