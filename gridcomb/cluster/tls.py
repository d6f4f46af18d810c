"""One broken TLS connection must not break the others of its thread.

Python leaves a broken pipe in OpenSSL's queue of errors (python/cpython#148594), and the next read
of any connection then takes it for its own. Dask closes connections all the time.
"""

import ssl
from functools import cache, wraps
from typing import Any


@cache
def keep_errors_apart() -> None:
    """From now on, this process empties the queue whenever a TLS stream closes."""
    from tornado.iostream import SSLIOStream

    close, context = SSLIOStream.close, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)

    @wraps(close)
    def close_and_forget(*arguments: Any, **options: Any) -> None:
        close(*arguments, **options)
        context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_side=True)  # this empties it

    SSLIOStream.close = close_and_forget  # type: ignore[method-assign]
