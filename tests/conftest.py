"""Fixtures for every test. The helpers that ask LLVM are in `oracle`."""

import pytest
from hypothesis import HealthCheck, settings

import irpy

pytest.register_assert_rewrite("oracle")

# Runs are repeatable and never judged by the clock.
settings.register_profile(
    "irpy", deadline=None, derandomize=True, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("irpy")


@pytest.fixture
def ctx():
    return irpy.Context()


@pytest.fixture
def m(ctx):
    return irpy.Module("test", context=ctx)
