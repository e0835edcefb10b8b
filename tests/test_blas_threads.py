"""The limit on BLAS threads, as threadpoolctl sees it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info

from sublance.numerics.linear import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.fixture
def usual():
    if blas_threads() == {1}:
        pytest.skip("BLAS has only one thread here, so a limit would not show")
    return blas_threads()


def test_the_limit_lasts_until_the_outermost_use_ends_even_by_an_error(usual):
    with pytest.raises(ZeroDivisionError), one_blas_thread():
        with one_blas_thread():
            assert blas_threads() == {1}
        assert blas_threads() == {1}
        raise ZeroDivisionError
    assert blas_threads() == usual


def test_the_limit_lasts_until_the_last_thread_leaves_though_the_first_has_left(usual):
    with ThreadPoolExecutor(1) as other_thread:
        limit = one_blas_thread()
        other_thread.submit(limit.__enter__).result()
        with one_blas_thread():
            other_thread.submit(limit.__exit__, None, None, None).result()
            assert blas_threads() == {1}
        assert blas_threads() == usual
