"""A loopback model server that takes 200 ms over each reply. It prints its port."""

import asyncio
import json
import re

from workloads import answer

LATENCY = 0.2


async def serve(reader, writer):
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            body = await reader.readexactly(int(re.search(rb"(?i)content-length: (\d+)", head)[1]))
            text = answer("dossier_section", json.loads(body)["messages"][-1]["content"])
            choice = {"finish_reason": "stop", "message": {"content": text}}
            usage = {"prompt_tokens": 700, "completion_tokens": 90}
            reply = json.dumps({"choices": [choice], "usage": usage}).encode()
            await asyncio.sleep(LATENCY)
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(reply), reply))
    except asyncio.IncompleteReadError, ConnectionError:
        writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
