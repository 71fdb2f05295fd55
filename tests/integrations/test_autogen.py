import asyncio

import pytest
from autogen_agentchat.agents import AssistantAgent, UserProxyAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_core import CancellationToken, FunctionCall
from autogen_core.models import CreateResult, ModelInfo, RequestUsage
from autogen_ext.models.replay import ReplayChatCompletionClient

from spiralwatch.integrations.autogen import watch

MODEL = ModelInfo(
    vision=False, function_calling=True, json_output=False, family="unknown", structured_output=False
)


def scripted(name, *replies, **options):
    return AssistantAgent(name, ReplayChatCompletionClient(replies, model_info=MODEL), **options)


def test_a_teams_messages_are_posts_and_their_chunks_are_not(mission):
    builder = scripted(
        "builder", "The limit is 50.", "Correction: I was wrong, it is 30.", model_client_stream=True
    )
    team = RoundRobinGroupChat([builder, scripted("critic", "The config says 30.")], max_turns=3)
    result = asyncio.run(watch(team, mission.client).run(task="Find the limit."))
    assert mission.posts() == [
        ("user", "human", "Find the limit."),
        ("builder", "agent", "The limit is 50."),
        ("critic", "agent", "The config says 30."),
        ("builder", "agent", "Correction: I was wrong, it is 30."),
    ]
    assert len(result.messages) == 4
    assert mission.health()["corrections"]["share"] > 0


def test_a_tools_output_is_traffic_and_never_a_revision(mission):
    def read_log() -> str:
        """Reads the log."""
        return "Correction: I was wrong, it is 30."

    call = CreateResult(
        finish_reason="function_calls",
        content=[FunctionCall("1", "{}", "read_log")],
        usage=RequestUsage(0, 0),
        cached=False,
    )
    team = RoundRobinGroupChat([scripted("builder", call, tools=[read_log])], max_turns=1)
    asyncio.run(watch(team, mission.client).run(task="Look."))
    health = mission.health()
    assert (health["posts"], health["corrections"]["share"]) == (2, 0)


def test_a_wait_for_a_person_is_a_gate_and_the_answer_is_a_persons_post(mission):
    async def answer(_prompt, _cancellation):
        while not mission.is_waiting():
            await asyncio.sleep(0.01)
        return "Ship it."

    team = RoundRobinGroupChat(
        [scripted("builder", "Ready."), UserProxyAgent("dana", input_func=answer)], max_turns=2
    )
    asyncio.run(watch(team, mission.client).run(task="Build."))
    assert mission.posts()[-1] == ("dana", "human", "Ship it.")
    assert mission.gates() == (0, 1, {})


def test_a_cancelled_run_leaves_no_gate_open(mission):
    cancellation = CancellationToken()

    async def give_up(_prompt, _cancellation):
        while not mission.is_waiting():
            await asyncio.sleep(0.01)
        answer = cancellation.link_future(asyncio.Future())
        cancellation.cancel()
        await answer

    team = watch(
        RoundRobinGroupChat([UserProxyAgent("dana", input_func=give_up)], max_turns=1), mission.client
    )
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(team.run(task="Build.", cancellation_token=cancellation))
    assert mission.gates() == (0, 1, {"cancelled": 1})


def test_a_team_watched_again_reports_once(mission):
    team = RoundRobinGroupChat([scripted("builder", "Done.")], max_turns=1)
    asyncio.run(watch(watch(team, mission.client.for_mission("earlier")), mission.client).run(task="Build."))
    assert mission.health()["posts"] == mission.client.stats.delivered == 2
