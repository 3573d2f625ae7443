"""Fixtures for every test. The helpers that ask LLVM are in `oracle`."""

import locale
import signal

import pytest
from hypothesis import HealthCheck, settings

import irpy

pytest.register_assert_rewrite("oracle")

# Runs are repeatable and never judged by the clock.
settings.register_profile(
    "irpy", deadline=None, derandomize=True, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("irpy")

# A run in the background inherits an order to ignore Ctrl-C, which some tests wait for.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def usual_process():
    """`irpy run` resets the locale and these signals, after which a closed pipe would end a later test's process."""
    numbers = [getattr(signal, name) for name in ("SIGINT", "SIGPIPE", "SIGXFSZ") if hasattr(signal, name)]
    handlers = {number: signal.getsignal(number) for number in numbers}
    usual_locale = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, usual_locale)
    for number, handler in handlers.items():
        if signal.getsignal(number) != handler:
            signal.signal(number, handler)


@pytest.fixture
def ctx():
    return irpy.Context()


@pytest.fixture
def m(ctx):
    return irpy.Module("test", context=ctx)
