from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from gridcomb.blas import one_blas_thread


def threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_the_limit_holds_whichever_thread_sets_or_lifts_it():
    with one_blas_thread():
        pass  # loads every BLAS
    before = threads()
    with ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        for sets, lifts in (a, b), (b, a), (a, a), (b, b):
            limit = one_blas_thread()
            sets.submit(limit.__enter__).result()
            assert threads() == {1}
            lifts.submit(limit.__exit__, None, None, None).result()
            assert threads() == before
