import asyncio

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt

from spiralwatch.integrations.langgraph import watch

TASK = {"messages": [("user", "Find the limit.")]}
THREAD = {"configurable": {"thread_id": 7}}


def scripted(*replies):
    model = GenericFakeChatModel(messages=iter(replies))
    return lambda state: {"messages": [model.invoke(state["messages"])]}


def chain(**nodes):
    return StateGraph(MessagesState).add_sequence(list(nodes.items())).add_edge(START, next(iter(nodes)))


@pytest.fixture(params=["sync", "async"])
def run(request):
    if request.param == "sync":
        return lambda graph, *args: graph.invoke(*args)
    return lambda graph, *args: asyncio.run(graph.ainvoke(*args))


def test_what_nodes_say_is_posted_once_and_prompts_and_tool_results_are_not(mission, run):
    graph = chain(
        builder=scripted("The limit is 50."),
        plumbing=lambda state: {
            "messages": [*state["messages"], SystemMessage("Be brief."), ToolMessage("30", tool_call_id="1")]
        },
        critic=lambda _: Command(update={"messages": [{"role": "assistant", "content": "It says 30."}]}),
        fixer=scripted(AIMessage([{"type": "text", "text": "Correction: I was wrong."}], name="builder")),
    ).compile()
    run(watch(graph, mission.client), TASK)
    assert mission.posts() == [
        ("user", "human", "Find the limit."),
        ("builder", "agent", "The limit is 50."),
        ("critic", "agent", "It says 30."),
        ("builder", "agent", "Correction: I was wrong."),
    ]
    assert mission.health()["corrections"]["share"] > 0


def test_subgraphs_post_once_under_the_name_of_the_agent(mission, run):
    inner = chain(agent=scripted("Found it.")).compile()

    def rewrap(state):
        return {"messages": [HumanMessage(inner.invoke(state)["messages"][-1].text, name="researcher")]}

    def hand_off(state):
        messages = [*state["messages"], AIMessage("Over to you.")]
        return Command(graph=Command.PARENT, update={"messages": messages})

    team = chain(writer=scripted("Agreed."), editor=scripted("Agreed.")).compile()
    graph = chain(researcher=rewrap, team=team, lead=chain(tools=hand_off).compile()).compile()
    run(watch(graph, mission.client), TASK)
    assert [(agent, text) for agent, _role, text in mission.posts()[1:]] == [
        ("researcher", "Found it."),
        ("writer", "Agreed."),
        ("editor", "Agreed."),
        ("lead", "Over to you."),
    ]


def ask(_state):
    for value in ("draft", "ready", "draft"):
        get_store().put(("team",), "status", {"is": value})
    answer = interrupt("May I ship?")
    get_store().delete(("team",), "status")
    return {"messages": [HumanMessage(str(answer))]}


def asking_graph():
    return chain(builder=scripted("Built.", "Built again."), gate=ask).compile(
        InMemorySaver(), store=InMemoryStore()
    )


def test_an_interrupt_is_a_gate_and_a_resume_by_another_process_repeats_nothing(mission, run):
    graph = asking_graph()
    run(watch(graph, mission.client), TASK, THREAD)
    assert mission.gates() == (1, 0, {})
    assert mission.health()["memory"]["writes"] == 3
    run(watch(graph, mission.client), Command(resume="no"), THREAD)
    assert mission.gates() == (0, 1, {"rejected": 1})
    health = mission.health()
    assert (health["posts"], health["memory"]["writes"]) == (3, 4)
    assert mission.posts()[-1] == ("user", "human", "no")


@pytest.mark.parametrize(
    ("then", "gates"),
    [
        (Command(resume=True), (0, 1, {"approved": 1})),
        (Command(resume={"decisions": [{"type": "reject"}]}), (0, 1, {"rejected": 1})),
        (Command(resume="use blue"), (0, 1, {})),
        (TASK, (1, 1, {"cancelled": 1})),
    ],
)
def test_whatever_runs_the_thread_next_ends_the_wait(mission, then, gates):
    graph = watch(asking_graph(), mission.client)
    graph.invoke(TASK, THREAD)
    graph.invoke(then, THREAD)
    assert mission.gates() == gates


def test_a_message_from_before_an_interrupt_is_not_posted_again_by_the_node_around_it(mission):
    @task
    def draft():
        return AIMessage("Drafted.")

    @entrypoint(InMemorySaver())
    def flow(_task):
        message = draft().result()
        interrupt("May I ship?")
        return {"messages": [message]}

    watched = watch(flow, mission.client)
    watched.invoke("go", THREAD)
    watched.invoke(Command(resume=True), THREAD)
    assert mission.posts() == [("draft", "agent", "Drafted.")]


def test_a_breakpoint_is_a_gate_too(mission):
    graph = watch(
        chain(ship=scripted("Shipped.")).compile(InMemorySaver(), interrupt_before=["ship"]), mission.client
    )
    graph.invoke(TASK, THREAD)
    assert mission.gates() == (1, 0, {})
    graph.invoke(None, THREAD)
    assert mission.gates() == (0, 1, {})


def test_nodes_that_undo_each_others_writes_are_a_spiral(mission):
    def writes(limit):
        async def node(_state):
            await get_store().aput(("policy",), "limit", {"is": limit})

        return node

    store = InMemoryStore()
    graph = chain(stale=writes(50), fixer=writes(30)).compile(store=store)
    graph = watch(watch(graph, mission.client.for_mission("earlier")), mission.client)
    for _ in range(4):
        asyncio.run(graph.ainvoke({"messages": []}))
    assert store.get(("policy",), "limit").value == {"is": 30}
    assert [(a["name"], a["subject"]) for a in mission.health()["alerts"]] == [
        ("ReversalSpiral", "policy/limit")
    ]
    assert mission.client.stats.delivered == 8
