from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spiralwatch.cli._common import (
    Problems,
    config_option,
    json_option,
    plain_errors,
    print_json,
    settings_from,
)
from spiralwatch.cli._sources import reads_sources
from spiralwatch.text import count

if TYPE_CHECKING:
    from spiralwatch.classify.metrics import Scores
    from spiralwatch.events import Post
    from spiralwatch.ingest.files import Record
    from spiralwatch.pipeline.verdicts import Read
    from spiralwatch.settings import Settings

    Reader = Callable[[Iterable[tuple[str, Post]]], Iterable[Read]]

# The share of a few posts says nothing, and many such missions would swamp the mean error.
_LEAST_POSTS, _POOLED = 10, "(missions of under 10 posts)"


@click.command("classify")
@reads_sources
@json_option
@click.option("--evaluate", is_flag=True, help="Measure the verdicts against the file's labels.")
@click.option(
    "--judge", is_flag=True, help="Also send the doubtful posts to the LLM judge that is configured."
)
@config_option
def command(
    records: "Iterator[Record]", as_json: bool, evaluate: bool, judge: bool, config: Path | None
) -> None:
    """Say which posts correct, retract or concede."""
    problems = Problems()
    with plain_errors():
        read = _reader(settings_from(config), judge, problems)
        if as_json and evaluate:
            print_json(_evaluate(records, read, problems))
        elif as_json:
            for post in read(_posts(records, problems)):
                print_json(_line(post))
        else:
            from spiralwatch.terminal.verdicts import print_scores, print_verdicts

            if evaluate:
                print_scores(_evaluate(records, read, problems))
            else:
                print_verdicts(read(_posts(records, problems)))
    problems.exit_if_any()


def _posts(records: "Iterable[Record]", problems: Problems) -> "Iterator[tuple[str, Post]]":
    from spiralwatch.events import BadEvent, Post

    for where, event in records:
        if isinstance(event, BadEvent):
            problems.report(where, event)
        elif isinstance(event, Post):
            yield where, event


def _reader(settings: "Settings", with_judge: bool, problems: Problems) -> "Reader":
    import asyncio

    from spiralwatch.classify.builtin import BuiltinClassifier
    from spiralwatch.classify.judge import Judge
    from spiralwatch.pipeline.verdicts import JudgeRun, for_the_judge, read_posts

    run = JudgeRun(Judge(settings), settings.judge_posts_per_hour, problems.report) if with_judge else None
    classifier = BuiltinClassifier(settings.model_dir)

    def read(posts: "Iterable[tuple[str, Post]]") -> "Iterable[Read]":
        if run is None:
            return read_posts(posts, classifier)
        every = list(read_posts(posts, classifier))
        doubtful = for_the_judge(every, settings.judge_min_confidence)
        click.echo(f"Asking the judge about {len(doubtful):,} of {count(len(every), 'post')}.", err=True)
        asyncio.run(run.over(doubtful))
        if missed := len(doubtful) - run.judged:
            why = "" if run.requests_left else "; a run makes at most `judge_posts_per_hour` requests"
            problems.report(
                "judge", f"no verdict on {count(missed, 'post')}, where the classifier's stands{why}"
            )
        return every

    return read


def _line(read: "Read") -> dict[str, object]:
    record = read.record
    return {
        "id": read.post.id,
        "revision": record.revision,
        "concession": record.concession,
        "target": record.target if record.is_revision else None,
        "confidence": float(record.is_revision) if record.confidence is None else record.confidence,
        "evidence": record.evidence if record.is_revision or record.concession else None,
        "unread": read.is_unread,
        "by": record.revision_by,
        "mission": read.post.mission,
    }


def _evaluate(records: "Iterable[Record]", read: "Reader", problems: Problems) -> "Scores":
    import msgspec

    from spiralwatch.classify.metrics import Outcome, score
    from spiralwatch.detectors.posts import needs_reading
    from spiralwatch.ingest.labelled import labelled_posts

    labelled = list(labelled_posts(records, problems.report))
    cases = [(where, post, truth) for where, post, truth in labelled if needs_reading(post)]
    if declared := len(labelled) - len(cases):
        click.echo(f"Left out, as declared or a person's: {count(declared, 'post')}.", err=True)
    if not cases:
        raise click.ClickException(
            "no labelled post for the classifier: add `label` events, or give each post in a JSON file a"
            ' "label": {"revision": "none", "concession": false}'
        )
    sizes = Counter(post.mission for _, post, truth in cases if truth.random)
    of_revisions, of_concessions, unread = [], [], 0
    for verdict, (_, post, truth) in zip(read(case[:2] for case in cases), cases, strict=True):
        outcome = Outcome(
            team=post.mission if sizes[post.mission] >= _LEAST_POSTS else _POOLED,
            revision=bool(truth.revision),
            concession=bool(truth.concession),
            predicted_revision=verdict.record.is_revision,
            predicted_concession=verdict.record.concession,
            sure=truth.sure,
            random=truth.random and not verdict.is_unread,  # the service leaves those out of a share
        )
        unread += verdict.is_unread
        # A label may answer only one of the two questions.
        of_revisions += [outcome] * (truth.revision is not None)
        of_concessions += [outcome] * (truth.concession is not None)
    if unread:
        click.echo(f"Unread, so nothing was found in them: {count(unread, 'post')}.", err=True)
    concessions = score(of_concessions).concessions
    return msgspec.structs.replace(score(of_revisions), posts=len(cases), concessions=concessions)
