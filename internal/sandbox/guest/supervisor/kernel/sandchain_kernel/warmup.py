"""Warms up Python before the sandbox is checkpointed, and reseeds each copy that is restored from it.

A checkpoint is a snapshot from which many sandboxes start. Using pandas and Matplotlib once before it is taken
saves the first execution their loading time. Every copy would then share its random state, so `bind` reseeds it.
"""

import gc
import random
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from importlib import import_module
from os import environ

from .heap import keep_in_heap, share_heap
from .pictures import render
from .preloads import Preloads

# Python specializes an instruction at its second use, and tries again at growing intervals if it fails. Each try writes
# to pages that are otherwise shared. After this many cells, the next try is not in a copy's first few.
_CELLS = 40


def _group() -> None:
    import numpy
    import pandas

    keys = numpy.random.default_rng(0).integers(0, 3, 20)
    frame = pandas.DataFrame({"key": keys, "name": keys.astype(str), "value": keys / 2})
    repr(frame.groupby("key")["value"].mean())
    repr(frame.groupby("name").sum())
    repr(frame.groupby("key").value.mean().max())


def _grow() -> None:
    """Leave malloc a few megabytes whose pages are mapped in, for the first arrays."""
    import numpy
    import pandas

    rows = 150_000
    frame = pandas.DataFrame({"key": numpy.arange(rows) % 50, "value": numpy.random.default_rng(0).random(rows)})
    frame.groupby("key")["value"].mean()


def _plot() -> None:
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(1.5, 1.5))
    try:
        pyplot.plot([0, 1])
        pyplot.title("a")
        render(figure)
    finally:
        pyplot.close(figure)


def _table() -> None:
    import pandas

    pandas.DataFrame({"a": [0.5]})._repr_html_()


def _statistics() -> None:
    import numpy
    from scipy import stats
    from sklearn.linear_model import LinearRegression, LogisticRegression

    values = numpy.random.default_rng(0).normal(size=(20, 2))
    repr(stats.ttest_ind(values[:, 0], values[:, 1]))
    LinearRegression().fit(values, values[:, 0]).score(values, values[:, 1])
    LogisticRegression().fit(values, values[:, 0] > 0).score(values, values[:, 1] > 0)


def _seaborn() -> None:
    import pandas
    import seaborn
    from matplotlib import pyplot

    frame = pandas.DataFrame({"x": [0.5, 1, 2, 3], "kind": list("abab")})
    figure = pyplot.figure(figsize=(2, 2))
    try:
        seaborn.scatterplot(frame, x="x", y="x", hue="kind")
        seaborn.histplot(frame, x="x")
        render(figure)
    finally:
        pyplot.close(figure)


def _attempt(*steps: Callable[[], None]) -> None:
    for step in steps:
        with suppress(Exception):  # An image may lack any of these libraries.
            step()


class Preloader:
    """Knows every random generator that existed when the checkpoint was taken."""

    def __init__(self, *, libraries: bool, share: bool, run_cells: Callable[[int], None]) -> None:
        if share:
            keep_in_heap()
        if libraries:
            _attempt(_group, _plot, _table)
        self._preloads = Preloads() if share else None
        for _ in range(3):  # Python adapts its byte code as that runs, which is best done before the heap is shared.
            self.warm_up_preloads()
        if share:
            run_cells(_CELLS)
        # The threads that this warns of are those of the libraries imported above, which are safe to fork.
        warnings.filterwarnings("ignore", r"This process \(pid=\d+\) is multi-threaded", DeprecationWarning)
        gc.collect()
        self._generators = [
            found
            for found in gc.get_objects()
            if issubclass(type(found), random.Random) and not isinstance(found, random.SystemRandom)
        ]
        if share:
            share_heap()
        gc.freeze()  # Collections skip the libraries from now on, and so leave their pages alone.
        if share:  # The pages that most code writes are best copied once, before the checkpoint.
            self.reseed(b"")
            _attempt(_group)
            run_cells(_CELLS)

    def touch_pages(self) -> None:
        """Touch what pandas uses: a restored copy maps its pages in on demand. A plot would cost more than it saves."""
        _attempt(_group)

    def warm_up_preloads(self) -> None:
        """The same for plots and for the image's own list. That takes much longer, so only an idle copy is asked to."""
        if self._preloads:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                _attempt(_statistics, _seaborn, _plot, _group, _grow)
            self._preloads.hide()

    def bind(self, entropy: bytes, threads: int) -> None:
        environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), str(threads)))
        if threads > 1:
            with suppress(Exception):
                import_module("threadpoolctl").threadpool_limits(threads)
        self.reseed(entropy)
        if process := sys.modules.get("multiprocessing.process"):
            process.current_process().authkey = sha256(entropy + b"multiprocessing").digest()

    def reseed(self, entropy: bytes) -> None:
        def seed(purpose: object) -> bytes:
            return sha256(entropy + str(purpose).encode()).digest()

        for number, generator in enumerate(self._generators):
            generator.seed(seed(number))
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(memoryview(seed("numpy")).cast("I").tolist())
        if ssl := sys.modules.get("ssl"):
            ssl.RAND_add(seed("ssl"), 32)
