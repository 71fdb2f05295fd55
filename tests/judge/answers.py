"""What a judge's server answers."""

import json


def openai(text):
    return 200, {}, json.dumps({"choices": [{"message": {"role": "assistant", "content": text}}]}).encode()


def verdict(revision="none", target="own", concession=False):
    return json.dumps({"revision": revision, "target": target, "concession": concession})


def always(*args, **fields):
    return lambda request: openai(verdict(*args, **fields))


def asked(receiver):
    """The text of the post in each request."""
    return [json.loads(body["messages"][-1]["content"])["post"] for body in receiver.bodies()]


def judge_at(receiver, **settings):
    return {"judge": "openai", "judge_url": f"{receiver.url}/v1", "judge_model": "some-model"} | settings
