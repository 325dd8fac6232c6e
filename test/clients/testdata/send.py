"""Sends the JSON list of requests on standard input with aiohttp, and prints the list of replies."""

import asyncio
import json
import sys

import aiohttp


async def main() -> None:
    replies = []
    async with aiohttp.ClientSession() as session:
        for r in json.load(sys.stdin):
            try:
                async with session.request(r["method"], r["url"], headers=r["headers"], data=r["body"] or None) as got:
                    header = {name: got.headers.getall(name) for name in got.headers}
                    body = "" if r["endless"] and got.ok else await got.text(errors="replace")
                    replies.append({"status": got.status, "header": header, "body": body})
            except aiohttp.ClientError as error:
                replies.append({"body": repr(error)})
    print(json.dumps(replies))


asyncio.run(main())
