"""The runner: throughput against a slow endpoint, memory over a long run, and Dask."""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from work import in_process, peak_megabytes, write_csv

import evalnb
from evalnb import evaluators as ev

LATENCY, CONCURRENCY = 0.1, 64


async def serve():
    rng = random.Random(0)

    def reply():
        usage = {"prompt_tokens": rng.randrange(100, 300), "completion_tokens": rng.randrange(1, 5)}
        body = json.dumps({"choices": [{"message": {"content": "3"}}], "usage": usage})
        return (
            f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )

    async def answer(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                await reader.readexactly(int(head.lower().partition(b"content-length:")[2].split()[0]))
                await asyncio.sleep(LATENCY)
                writer.write(reply())
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(answer, "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


async def bare_client(url, calls):
    """Calls a second of the HTTP client alone, with nothing scored or stored."""
    import aiohttp

    body = {"model": "m", "messages": [{"role": "user", "content": "1"}]}

    async def worker(session):
        for _ in range(calls // CONCURRENCY):
            async with session.post(f"{url}/chat/completions", json=body) as response:
                await response.json()

    start = time.perf_counter()
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(worker(session) for _ in range(CONCURRENCY)))
    return calls / (time.perf_counter() - start)


def throughput(ws):
    with subprocess.Popen([sys.executable, __file__, "serve"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url = f"http://127.0.0.1:{server.stdout.readline().strip()}"
            model = evalnb.ChatModel("m", base_url=url, prices=(0.15, 0.6))
            ds = ws.create_dataset("slow", [{"q": n, "expected_output": 3} for n in range(6400)])
            prompt, options = evalnb.Prompt("{{q}}", model=model), {"evaluators": [ev.exact_match()], "progress": False}
            durations = ws.run(ds.read()[:10], prompt, concurrency=1, **options).to_frame()["duration"]
            print(
                f"A process's first call reports {durations[0]:.3f} s, and the next nine {durations[1:].mean():.3f} s"
            )
            bare = asyncio.run(bare_client(model.base_url, len(ds)))
            print(f"Concurrency {CONCURRENCY} at {LATENCY} s a call; the HTTP client alone makes {bare:.0f} calls/s")
            for label, cache in (("no cache", False), ("filling the cache", True), ("from the cache", True)):
                start, cpu = time.perf_counter(), time.process_time()
                ws.run(ds, prompt, concurrency=CONCURRENCY, cache=cache, **options)
                rate, cpu = len(ds) / (time.perf_counter() - start), (time.process_time() - cpu) / len(ds)
                shares = f"{rate * LATENCY / CONCURRENCY:.1%} of the ideal, {rate / bare:.1%} of the client alone"
                print(f"  {label}: {rate:.0f} calls/s, {shares}, {cpu * 1000:.2f} ms of CPU a call")
        finally:
            server.terminate()


def memory(path):
    ws, marks = evalnb.Workspace(path), {}

    def note(progress):
        marks.setdefault(progress.done // 25_000 * 25_000, round(peak_megabytes()))

    ws.run(ws.dataset("long"), lambda context: context, evaluators=[ev.exact_match()], progress=note)
    print(json.dumps(marks | {"after storing": round(peak_megabytes())}))


def busy(q):
    return sum(n * n for n in range(400_000))


def dask(ws):
    from distributed import Client, LocalCluster

    ds, seconds = ws.create_dataset("busy", [{"q": n} for n in range(500)]), {}
    for workers in (1, 2):
        cluster = LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster) as client:
            for data in (ds.read()[:20], ds.read()):
                start = time.perf_counter()
                ws.run(data, busy, executor=client, progress=False)
            seconds[workers] = time.perf_counter() - start
    print(
        f"Dask, 500 CPU-bound calls: {seconds[1]:.1f} s on one worker, {seconds[2]:.1f} s on two "
        f"({seconds[1] / seconds[2]:.2f} times)"
    )


def main(folder):
    ws = evalnb.Workspace(folder / "runner")
    throughput(ws)
    ws.create_dataset("long", write_csv(folder / "long.csv", 100_000))
    print("Peak MB by rows done, in a 100,000-row run:", in_process(__file__, "memory", ws.path))
    dask(ws)


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        asyncio.run(serve())
    elif sys.argv[1:2] == ["memory"]:
        memory(sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as folder:
            main(Path(folder))
