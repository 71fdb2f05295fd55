"""The MCP reference memory server. An entity is one slot, and the relations that start at it are another."""

from collections.abc import Collection, Sequence
from typing import Any

import msgspec

from spiralwatch.gate.backend import Backend, BackendError, text_of
from spiralwatch.gate.layout import BadCall
from spiralwatch.guard.protocol import RELATIONS_SUFFIX, Change, Facts, Shape, value_of


class _Entity(msgspec.Struct, rename="camel"):
    name: str
    entity_type: str
    observations: list[str]

    def facts(self) -> Facts:
        return [{"entityType": self.entity_type}, *self.observations]


class _Relation(msgspec.Struct, rename="camel", frozen=True):
    start: str = msgspec.field(name="from")
    to: str
    relation_type: str


class _Addition(msgspec.Struct, rename="camel"):
    entity_name: str
    contents: list[str]


class _Deletion(msgspec.Struct, rename="camel"):
    entity_name: str
    observations: list[str]


class _Graph(msgspec.Struct):
    entities: list[_Entity]
    relations: list[_Relation]

    def slots(self) -> dict[tuple[Shape, str], Facts]:
        found: dict[tuple[Shape, str], Facts] = {}
        for entity in self.entities:  # one call can create two of a name
            found.setdefault(("entity", entity.name), entity.facts()[:1]).extend(entity.observations)
        for relation in self.relations:
            fact = {"relationType": relation.relation_type, "to": relation.to}
            found.setdefault(("relations", relation.start + RELATIONS_SUFFIX), []).append(fact)
        return found

    def apply(self, tool: str, items: list[Any]) -> None:
        """As the server does it."""
        by_name = {entity.name: entity for entity in reversed(self.entities)}
        if tool == "create_entities":
            self.entities += [entity for entity in items if entity.name not in by_name]
        elif tool == "add_observations" and all(item.entity_name in by_name for item in items):
            for item in items:
                observations = by_name[item.entity_name].observations
                observations += [text for text in item.contents if text not in observations]
        elif tool == "delete_observations":
            for item in items:
                if entity := by_name.get(item.entity_name):
                    entity.observations = [
                        text for text in entity.observations if text not in item.observations
                    ]
        elif tool == "delete_entities":
            names = set(items)
            self.entities = [entity for entity in self.entities if entity.name not in names]
            self.relations = [r for r in self.relations if r.start not in names and r.to not in names]
        elif tool == "create_relations":
            known = set(self.relations)
            self.relations += [relation for relation in items if relation not in known]
        elif tool == "delete_relations":
            unwanted = set(items)
            self.relations = [relation for relation in self.relations if relation not in unwanted]


_ARGUMENTS: dict[str, tuple[str, Any]] = {
    "create_entities": ("entities", list[_Entity]),
    "add_observations": ("observations", list[_Addition]),
    "delete_observations": ("deletions", list[_Deletion]),
    "delete_entities": ("entityNames", list[str]),
    "create_relations": ("relations", list[_Relation]),
    "delete_relations": ("relations", list[_Relation]),
}
_decode_graph = msgspec.json.Decoder(_Graph).decode


class KnowledgeGraph:
    write_tools: Collection[str] = _ARGUMENTS.keys()
    needs: Collection[str] = ("open_nodes", "read_graph")
    is_exact = True

    def __init__(self, read_only: Collection[str] = ()) -> None:
        self.read_tools: Collection[str] = {*self.needs, "search_nodes", *read_only}

    def additions(self, tool: str, arguments: dict[str, Any]) -> list[Change]:
        items = _items(tool, arguments)
        if tool == "add_observations":
            return [Change(item.entity_name, "entity", [], item.contents) for item in items]
        if tool.startswith("create_"):
            graph = _Graph(items, []) if tool == "create_entities" else _Graph([], items)
            return [Change(slot, shape, [], facts) for (shape, slot), facts in graph.slots().items()]
        return []

    async def plan(self, backend: Backend, tool: str, arguments: dict[str, Any]) -> list[Change]:
        items = _items(tool, arguments)
        asked = {entity.name: entity.facts() for entity in items} if tool == "create_entities" else {}
        names = [item.entity_name for item in items] if tool.endswith("_observations") else list(asked)
        if any(name.endswith(RELATIONS_SUFFIX) for name in names):
            raise BadCall(f"an entity's name may not end in {RELATIONS_SUFFIX!r}")
        graph = await _open(backend, names or None)
        before = graph.slots()
        graph.apply(tool, items)
        after = graph.slots()
        changes = []
        for key in before | after:
            (shape, slot), old, new = key, before.get(key, []), after.get(key, [])
            if old != new:
                cascade = shape == "relations" and tool == "delete_entities"
                changes.append(Change(slot, shape, old, new, cascade=cascade))
            elif shape == "entity" and slot in asked:
                changes.append(Change(slot, shape, old, new, asked[slot]))
        return changes

    async def read(self, backend: Backend, changes: Sequence[Change]) -> list[Facts]:
        entities_only = all(change.shape == "entity" for change in changes)
        slots = (await _open(backend, [change.slot for change in changes] if entities_only else None)).slots()
        return [slots.get((change.shape, change.slot), []) for change in changes]

    async def amend(self, backend: Backend, change: Change) -> None:
        """Adds before it deletes, so that a failure between the two loses nothing."""
        added = [fact for fact in change.after if fact not in change.before]
        gone = [fact for fact in change.before if fact not in change.after]
        name = change.slot
        if change.shape == "relations":
            start = {"from": name.removesuffix(RELATIONS_SUFFIX)}
            for tool, facts in (("create_relations", added), ("delete_relations", gone)):
                if facts:
                    await backend.must(tool, {"relations": [start | fact for fact in facts]})
        elif all(isinstance(fact, str) for fact in (*added, *gone)):
            if added:
                await backend.must(
                    "add_observations", {"observations": [{"entityName": name, "contents": added}]}
                )
            if gone:
                await backend.must(
                    "delete_observations", {"deletions": [{"entityName": name, "observations": gone}]}
                )
        else:  # the server has no other way to change a type
            if change.before:
                await backend.must("delete_entities", {"entityNames": [name]})
            if entity := value_of("entity", change.after):
                await backend.must("create_entities", {"entities": [{"name": name} | entity]})


def _items(tool: str, arguments: dict[str, Any]) -> Any:
    argument, kind = _ARGUMENTS[tool]
    try:
        return msgspec.convert(arguments.get(argument), kind)
    except msgspec.ValidationError as error:
        raise BadCall(f"`{argument}`: {error}") from None


async def _open(backend: Backend, names: list[str] | None) -> _Graph:
    """With no names, all of it: `open_nodes` leaves out the relations of an entity that does not exist."""
    result = await (backend.must("open_nodes", {"names": names}) if names else backend.must("read_graph", {}))
    try:
        return _decode_graph(text_of(result))
    except ValueError as error:
        raise BackendError(
            f"the memory server's graph is not in the reference server's form: {error}"
        ) from None
