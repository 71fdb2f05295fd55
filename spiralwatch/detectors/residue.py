"""Residue: the slots whose current value rests on a retracted post, by declared provenance."""

from collections.abc import Iterable

import msgspec

from spiralwatch.alerts.catalog import RETRACTION_RESIDUE
from spiralwatch.detectors import provenance
from spiralwatch.detectors.archive import RowKey
from spiralwatch.detectors.base import Context, Detector
from spiralwatch.detectors.posts import PostRecord
from spiralwatch.detectors.provenance import NODES, Dependant, node_of
from spiralwatch.detectors.residue_list import (
    LISTED,
    OVERFLOW,
    RETRACTIONS,
    Listed,
    Listing,
    RetractedPost,
    Retraction,
)
from spiralwatch.detectors.reversals import SLOTS
from spiralwatch.detectors.slot_rules import (
    MOST_RULES,
    RULES,
    Rule,
    gives_new_reason,
    holds,
    standing_residue,
    value_at,
)
from spiralwatch.events import Event, MemoryWrite, Post, SlotChange
from spiralwatch.text import excerpt

_QUOTED_CHARS = 400


class Residue(Detector):
    listed: dict[str, Listed] = {}  # by retracted post
    count: int = 0  # slots, listed or not
    overflow: tuple[int, int] = (0, 0)  # the queue's first place, and its next

    @classmethod
    def needs(cls, event: Event) -> Iterable[RowKey]:
        if type(event) is MemoryWrite:
            return [(RULES, event.slot), *_nodes(event)]
        return _nodes(event) if type(event) is Post and (event.derived_from or event.supersedes) else ()

    def on_post(self, post: Post, record: PostRecord, ctx: Context) -> None:
        retracted = _retracted_by(post, record)
        if post.derived_from:
            spared = (*_spared(post, ctx), *filter(None, [retracted or record.revises]))
            self._derive(post.derived_from, Dependant(ctx.seq, post.agent, record.ref, spared=spared), ctx)
        if retracted:
            self._retract(retracted, post, record, ctx)

    def on_relabel(self, post: Post, before: PostRecord, after: PostRecord, ctx: Context) -> None:
        was, now = _retracted_by(post, before), _retracted_by(post, after)
        if was and was != now:
            self._reinstate(after.ref, ctx)
        if now and was != now:
            self._retract(now, post, after, ctx)

    def on_write(self, write: MemoryWrite, ctx: Context) -> None:
        if rules := ctx.archive.get(RULES, write.slot):
            self._check_rules(write, rules, ctx)
        if write.derived_from:
            slot = ctx.archive.get(SLOTS, write.slot)
            changed = slot and len(slot.latest) > 1 and slot.latest[-1].seq == ctx.seq
            previous = slot.latest[-2].seq if slot and changed else None
            dependant = Dependant(ctx.seq, write.agent, write.id, write.slot, previous, _spared(write, ctx))
            self._derive(write.derived_from, dependant, ctx)

    def on_slot(self, change: SlotChange, ctx: Context) -> None:
        if change.state == "accepted" and (rules := ctx.archive.get(RULES, change.slot)):
            accepted = [
                msgspec.structs.replace(rule, accepted=rule.accepted or rule.standing) for rule in rules
            ]
            self._refresh(self._set_rules(change.slot, accepted, ctx), ctx.ts, ctx)

    def _derive(self, parents: tuple[str, ...], dependant: Dependant, ctx: Context) -> None:
        provenance.add_dependant(ctx.archive, parents, dependant)
        for post in provenance.retracted_under(ctx.archive, parents):
            self._spread(post, [dependant], ctx.ts, ctx)  # no grace: the retraction was there to be read

    def _retract(self, retracted: str, post: Post, record: PostRecord, ctx: Context) -> None:
        archive = ctx.archive
        if post.supersedes:  # a reply to a retraction more likely adds to it
            self._reinstate(retracted, ctx)
        node, own = node_of(archive, retracted), node_of(archive, record.ref)
        node.retracted_by = [*node.retracted_by[-15:], record.ref]
        own.retracts = retracted
        archive.put(NODES, retracted, node)
        archive.put(NODES, record.ref, own)
        if len(node.retracted_by) == 1:
            reason = excerpt(
                post.text if len(post.text) <= _QUOTED_CHARS else record.evidence or post.text, _QUOTED_CHARS
            )
            archive.put(RETRACTIONS, retracted, Retraction(ctx.ts, record.seq, reason))
            if node.latest or node.pages:
                self._spread(retracted, None, ctx.ts + ctx.settings.residue_grace_seconds, ctx)

    def _reinstate(self, retraction: str, ctx: Context) -> None:
        """A post turns out not to be a retraction, or is retracted in turn."""
        archive, own = ctx.archive, node_of(ctx.archive, retraction)
        if (post := own.retracts) is None:
            return
        node, own.retracts = node_of(archive, post), None
        node.retracted_by = [ref for ref in node.retracted_by if ref != retraction]
        archive.put(NODES, retraction, own)
        archive.put(NODES, post, node)
        if not node.retracted_by:
            for group in provenance.spread(archive, post):
                for slot in dict.fromkeys(dependant.slot for dependant in group if dependant.slot):
                    self._set_rules(
                        slot, [rule for rule in archive.get(RULES, slot) or () if rule.post != post], ctx
                    )
            self._refresh({post}, ctx.ts, ctx)

    def _spread(self, post: str, first: list[Dependant] | None, alert_at: float, ctx: Context) -> None:
        archive, changed = ctx.archive, set()
        retraction = archive.get(RETRACTIONS, post)
        assert retraction
        if retraction.claim is None and (entry := archive.entry(post)) and isinstance(entry.event, Post):
            retraction.claim, retraction.claim_seq = excerpt(entry.event.text, _QUOTED_CHARS), entry.seq
        for group in provenance.spread(archive, post, first):
            archive.fetch([(space, d.slot) for d in group if d.slot for space in (RULES, SLOTS)])
            for dependant in group:
                retraction.add_agent(dependant.agent)
                if dependant.slot:
                    changed |= self._add_rule(post, dependant.slot, dependant, ctx)
        archive.put(RETRACTIONS, post, retraction)
        self._refresh(changed, alert_at, ctx)

    def _add_rule(self, post: str, name: str, write: Dependant, ctx: Context) -> set[str]:
        rules, slot = ctx.archive.get(RULES, name) or [], ctx.archive.get(SLOTS, name)
        assert slot
        current = slot.latest[-1]
        standing = [rule for rule in rules if rule.post == post and rule.standing and write.seq == ctx.seq]
        if any(current.seq < write.seq or rule.listing.seq == write.seq for rule in standing):
            return set()  # the same value once more, which a person may have accepted, or a return just noted
        rule = Rule(post, Listing(write.agent, write.seq), write.seq, write.previous_seq)
        is_whole_value = current.seq <= write.seq and not write.previous_seq and not current.is_turn
        rule.standing = is_whole_value or holds(rule, value_at(current.seq, ctx), ctx)
        if any(old.post == post and not old.standing for old in rules):
            if rule.parts == []:
                return (
                    set()
                )  # it adds nothing, and the post's rule is gone: the repair, citing what it undoes
            if rule.standing and write.seq == ctx.seq:
                rule.listing.how = "returned"
        kept = sorted([*rules, rule], key=lambda one: one.standing)[-MOST_RULES:]
        return self._set_rules(name, kept, ctx)

    def _check_rules(self, write: MemoryWrite, rules: list[Rule], ctx: Context) -> None:
        checked = []
        for old in rules:
            rule = msgspec.structs.replace(old)
            rule.standing = holds(rule, write.value, ctx)
            if rule.standing and not old.standing:
                rule.listing, rule.accepted = Listing(write.agent, ctx.seq, "returned"), False
            elif rule.standing and gives_new_reason(write, rule.post, ctx):
                rule.listing = Listing(write.agent, ctx.seq, "rejustified")
            checked.append(rule)
        self._refresh(self._set_rules(write.slot, checked, ctx), ctx.ts, ctx)

    def _set_rules(self, slot: str, rules: list[Rule], ctx: Context) -> set[str]:
        """Store a slot's rules, and bring the list in line. Returns the posts whose listed slots changed."""
        before, after = standing_residue(ctx.archive.get(RULES, slot) or []), standing_residue(rules)
        ctx.archive.put(RULES, slot, rules or None)
        self.count += bool(after) - bool(before)
        changed = set()
        for post in before | after:
            if post in self.listed and slot in (slots := self.listed[post].slots):
                if post not in after:
                    del slots[slot]
                elif slots[slot] != after[post]:
                    slots[slot] = after[post]
                else:
                    continue
                changed.add(post)
            elif post not in before:
                changed |= self._list(post, slot, after[post], ctx)
        return changed

    def _list(self, post: str, slot: str, listing: Listing, ctx: Context) -> set[str]:
        if self._is_full():
            first, following = self.overflow
            ctx.archive.put(OVERFLOW, str(following), (post, slot))
            self.overflow = first, following + 1
            return set()
        if post not in self.listed:
            self.listed[post] = Listed(Retraction(0, 0, ""))  # `_refresh` fills it in
        self.listed[post].slots[slot] = listing
        return {post}

    def _is_full(self) -> bool:
        return sum(len(listed.slots) for listed in self.listed.values()) >= LISTED

    def _refresh(self, posts: set[str], alert_at: float, ctx: Context) -> None:
        while self.overflow[0] < self.overflow[1] and not self._is_full():
            place = str(self.overflow[0])
            post, slot = ctx.archive.get(OVERFLOW, place) or ("", "")
            ctx.archive.put(OVERFLOW, place, None)
            self.overflow = self.overflow[0] + 1, self.overflow[1]
            if listing := standing_residue(ctx.archive.get(RULES, slot) or []).get(post):
                posts |= self._list(post, slot, listing, ctx)
        for post in sorted(posts & self.listed.keys()):
            listed = self.listed[post]
            if listed.slots and (retraction := ctx.archive.get(RETRACTIONS, post)):
                listed.retraction = msgspec.structs.replace(retraction, agents=list(retraction.agents))
                pending = ctx.alerts.get(RETRACTION_RESIDUE, post)
                # Cleaning one slot must not cut short the grace for the others.
                is_new = any(
                    listing.seq == ctx.seq and listing.how != "rejustified"
                    for listing in listed.slots.values()
                )
                listed.raise_alert(post, alert_at if is_new or not pending else pending.start, ctx)
            else:
                del self.listed[post]
                ctx.alerts.release(RETRACTION_RESIDUE, post, ctx.ts)

    def slots(self) -> list[str]:
        return sorted({slot for listed in self.listed.values() for slot in listed.slots})

    def retracted_posts(self) -> list[RetractedPost]:
        return [listed.summary(post) for post, listed in self.listed.items()]


def _nodes(event: Post | MemoryWrite) -> list[RowKey]:
    superseded = getattr(event, "supersedes", None)
    refs = (event.id, superseded, *event.derived_from) if event.derived_from or superseded else ()
    return [(NODES, ref) for ref in refs if ref]


def _retracted_by(post: Post, record: PostRecord) -> str | None:
    """A person's retraction is no revision, and leaves residue all the same."""
    retracted = post.supersedes if record.human and post.kind == "retraction" else None
    retracted = record.revises if record.revision == "retraction" else retracted
    return None if retracted == record.ref else retracted


def _spared(event: Post | MemoryWrite, ctx: Context) -> tuple[str, ...]:
    return tuple(filter(None, (node_of(ctx.archive, ref).retracts for ref in event.derived_from)))
