"""The idiomatic Faust app: a `Record`, an agent and a `Table`, for a rolling share and nothing else."""

import sys
from pathlib import Path

import faust
import uvloop

bootstrap, topic, folder = sys.argv[1:]
del sys.argv[1:]


class Post(faust.Record, serializer="json"):
    mission: str
    id: str
    agent: str
    kind: str
    text: str
    ts: str


uvloop.install()
app = faust.App(
    Path(folder).name,
    broker=f"kafka://{bootstrap}",
    datadir=f"{folder}/data",
    topic_partitions=12,
    web_enabled=False,
)
latest = app.Table("latest", default=list)


@app.agent(app.topic(topic, key_type=str, value_type=Post, key_serializer="raw"))
async def keep_share(posts):
    with Path(folder, "progress").open("wb", buffering=0) as progress:
        async for count, post in posts.enumerate(1):
            latest[post.mission] = [
                *latest[post.mission][-99:],
                int(post.kind in ("correction", "retraction")),
            ]
            if count % 100 == 0:
                progress.write(b".")


sys.argv.append("worker")
app.main()
