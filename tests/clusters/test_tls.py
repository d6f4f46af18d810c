import asyncio

import pytest

from gridcomb.cluster.tls import keep_errors_apart


def test_a_broken_connection_leaves_the_others_alone():
    pytest.importorskip("cryptography")
    from distributed import Security
    from distributed.comm import CommClosedError, connect, listen

    async def talk():
        security, accepted = Security.temporary(), asyncio.Queue()
        here, there = security.get_listen_args("scheduler"), security.get_connection_args("client")
        async with listen("tls://127.0.0.1", accepted.put, **here) as listener:
            pairs = [
                (await connect(listener.contact_address, **there), await accepted.get())
                for _ in range(2)
            ]
            (broken, gone), (sound, peer) = pairs
            gone.abort()
            with pytest.raises(CommClosedError):
                for _ in range(1000):
                    await broken.write("anyone there?")
            reading = asyncio.ensure_future(sound.read())
            await asyncio.sleep(0)
            await peer.write("still here")
            answer = await reading
            for comm in sound, peer:
                comm.abort()
            return answer

    keep_errors_apart()
    assert asyncio.run(talk()) == "still here"
