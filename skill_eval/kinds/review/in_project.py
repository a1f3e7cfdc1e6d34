"""A project's reviewers, and whether their results still describe the agent and the corpus."""

from dataclasses import replace
from pathlib import Path

from skill_eval.core.command import Command
from skill_eval.core.errors import UsageError
from skill_eval.core.results import Results, Technical
from skill_eval.core.saved_command import saved_command
from skill_eval.core.settings import Settings
from skill_eval.core.subject import Subject
from skill_eval.formats.parsing import Notes
from skill_eval.kinds.inputs import Freshness, Measurable
from skill_eval.kinds.review.corpus import Entry, corpus_digest
from skill_eval.kinds.review.loading import ReviewSource, file_words, saved_path
from skill_eval.kinds.review.wording import measured_file
from skill_eval.project.config import settings_if_valid
from skill_eval.storage.results import result_folders


def reviewers() -> list[Measurable]:
    """Each agent that has results in the reports' folder, or a corpus in the corpora's."""
    try:
        usual = _source("reviewer")
    except UsageError as error:  # without the configuration, it is not known where they are
        return [Measurable("reviewers", Path.cwd() / "reviewers", Command("doctor"), str(error))]
    measured = [folder.name for folder in sorted(usual.reports.glob("*/")) if result_folders(folder)]
    known = {name.casefold() for name in measured}
    corpora = sorted(usual.file.parent.glob("*.json"))
    new = [path.stem for path in corpora if path.stem.casefold() not in known and _is_corpus(path)]
    return [_measurable(name) for name in (*measured, *new)]


def _is_corpus(path: Path) -> bool:
    """Whether a file is meant as a corpus, valid or not. A schema may lie beside them."""
    try:
        content = path.read_bytes()
    except OSError:
        return False
    return b'"$defs"' not in content and b'"properties"' not in content and b'"entries"' in content


def _measurable(name: str) -> Measurable:
    source, notes = _source(name), Notes()
    command = Command("review", (name,))
    try:
        source.entries()
        source.reviewer(notes)
        notes.raise_errors()
    except UsageError as error:
        return Measurable(name, source.folder, command.but(check_only=True), str(error))
    return Measurable(name, source.folder, command)


def review_freshness(results: Results, folder: Path) -> Freshness:
    """Nothing is fetched."""
    technical, command = results.technical, saved_command(results)
    assert technical.review
    corpus, repo = (Path(path) if (path := command.options.get(name)) else None for name in ("corpus", "repo"))
    try:
        source = _source(command.arguments[0], corpus, repo if repo and repo.is_dir() else None)
    except UsageError:
        return Freshness(unknown="the configuration does not load")
    if not folder.is_relative_to(source.folder):
        return Freshness(unknown="this is not where the current project keeps that reviewer's results")
    installed = source.installed()
    if installed is None or not _is_of_another_file(technical, installed):
        return _compared(technical, source)
    if installed.digest != technical.scope.skill_digest:
        other = file_words(saved_path(installed.path))
        why = f"it measured {measured_file(technical)}, and the installed agent, {other}, has another text"
        return Freshness(stale=why, target=source.name)
    # The measured text is installed, so it does not matter what became of the draft.
    return replace(_compared(technical, _source(source.name, source.corpus, source.repo)), target=source.name)


def _compared(technical: Technical, source: ReviewSource) -> Freshness:
    assert technical.review
    changed, unknown = [], []
    for name, has_changed in (("agent", _has_agent_changed), ("corpus", _has_corpus_changed)):
        if name in technical.review.outside:
            unknown.append(f"the {name} is outside the repository")
            continue
        try:
            changed += [f"the {name}"] if has_changed(technical, source) else []
        except UsageError:
            if technical.review.corpus_digest is not None:
                return Freshness(stale=f"the {name} is gone, or does not load any more")
            unknown.append(f"the {name} does not load from its usual place, and the results name no other")
    return Freshness.of(changed, unknown)


def _is_of_another_file(technical: Technical, installed: Subject) -> bool:
    assert technical.review
    if "agent" in technical.review.outside and not saved_path(installed.path):
        return False  # it may be the same one
    return measured_file(technical).removeprefix("./") not in ("", file_words(saved_path(installed.path)))


def _source(agent: str, corpus: Path | None = None, repo: Path | None = None) -> ReviewSource:
    return ReviewSource(agent, corpus, repo, settings_if_valid() or Settings.of())


def _has_agent_changed(technical: Technical, source: ReviewSource) -> bool:
    return source.reviewer(Notes()).subject.digest != technical.scope.skill_digest


def _has_corpus_changed(technical: Technical, source: ReviewSource) -> bool:
    assert technical.review
    entries = source.entries()
    if technical.review.corpus_digest is not None:
        return corpus_digest(entries) != technical.review.corpus_digest
    # Results without that digest have the set's, which also covers the diffs and the agent's tools and model.
    return _do_known_defects_differ(technical, entries) or _does_set_differ(technical, source)


def _do_known_defects_differ(technical: Technical, entries: list[Entry]) -> bool:
    assert technical.review
    now = {entry.id: entry.ground_truth_defects for entry in entries}
    measured = {entry.id for entry in technical.review.entries}
    if measured - now.keys() or (technical.partial is None and now.keys() - measured):
        return True
    return any(
        [(each.id, each.severity, each.description) for each in entry.defects]
        != [(each.id, each.severity, each.description) for each in now[entry.id]]
        for entry in technical.review.entries
        if entry.status == "SCORED"
    )


def _does_set_differ(technical: Technical, source: ReviewSource) -> bool:
    """False where the set's digest cannot single out the corpus: the agent changed too, or a diff needs a fetch."""
    assert technical.review
    try:
        suite = source.load(online=False)
    except UsageError:
        return False
    has_every_diff = all(suite.rows_for(case) for case in suite.cases)
    had_every_diff = all(entry.status != "UNRESOLVABLE" for entry in technical.review.entries)
    is_comparable = has_every_diff and had_every_diff and not _has_agent_changed(technical, source)
    return is_comparable and suite.digest != technical.scope.set_digest
