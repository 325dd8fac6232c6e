"""Sets environment variables for the length of one execution."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import environ


@contextmanager
def temporarily(variables: dict[str, str]) -> Iterator[None]:
    before = {name: environ.get(name) for name in variables}
    environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                environ.pop(name, None)
            else:
                environ[name] = value
