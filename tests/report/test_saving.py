"""history.jsonl and the baseline survive whatever happens around a save."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from skill_eval.core.evidence import Evidence
from skill_eval.project.target import Target
from skill_eval.report.page import render_page
from skill_eval.storage.history import read_history
from skill_eval.storage.results import read_baseline
from skill_eval.storage.store import Store
from skill_eval.workflows.conclude import conclude
from skill_eval.workflows.rerender import rerender
from tests.support.measured import graded


def record(folder, label):
    run = graded(lambda *_: {"concise": 1}, folder=folder, label=label)
    outcomes = [o.replace(transcript=o.transcript.replace(id=f"{label} {o.transcript.id}")) for o in run.outcomes]
    return conclude(run.replace(outcomes=tuple(outcomes)), Evidence(cases=[]), Store())


def labels(folder):
    return [line.label for line in read_history(folder).lines]


def test_runs_that_end_at_once_follow_each_other(tmp_path):
    names = [f"run {number}" for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda name: record(tmp_path, name).results.technical, names))
    order = labels(tmp_path)
    assert sorted(order) == names
    compared_with = {run.label: run.last_run and run.last_run.label for run in runs}
    assert [compared_with[label] for label in order] == [None, *order[:-1]]
    assert read_baseline(tmp_path)[0].technical.label == order[-1]


def test_rendering_again_does_not_cover_the_page_of_a_run_that_ends_meanwhile(tmp_path, monkeypatch):
    def overtaken(*arguments):
        wait([pool.submit(record, tmp_path, "the newer run")], timeout=1)
        return render_page(*arguments)

    record(tmp_path, "the older run")
    monkeypatch.setattr("skill_eval.workflows.rerender.render_page", overtaken)
    with ThreadPoolExecutor(1) as pool:
        rerender(Target(None, tmp_path), tmp_path)
    assert labels(tmp_path) == ["the older run", "the newer run"]
    assert "the newer run" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_save_that_creates_the_store_keeps_it_private(tmp_path):
    assert not Store().root.exists()
    record(tmp_path, "first")
    assert Store().root.stat().st_mode & 0o777 == 0o700


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    record(tmp_path, "first")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    room = iter([None, None])

    def fsync(descriptor):
        if next(room, "full"):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    assert "No space" in record(tmp_path, "second").save_error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_torn_last_line_is_kept_reported_and_not_joined_to_the_next(tmp_path):
    record(tmp_path, "first")
    with (tmp_path / "history.jsonl").open("a") as file:
        file.write('{"date": "20')
    record(tmp_path, "second")
    assert labels(tmp_path) == ["first", "second"] and "line 2 cannot be read" in read_history(tmp_path).warnings[0]
    assert '\n{"date": "20\n' in (tmp_path / "history.jsonl").read_text()


@pytest.mark.parametrize("union", [True, False])
def test_a_merge_conflict_in_the_history_is_avoided_or_explained(project, union):
    def commit(label):
        record(project.evals, label)
        if not union:
            (project.evals / ".gitattributes").unlink()
        project.commit()

    project.make()
    commit("base")
    project.git("branch", "other")
    commit("ours")
    project.git("checkout", "-q", "other")
    commit("theirs")
    project.git("merge", "main", check=False)
    assert sorted(labels(project.evals)) == ["base", "ours", "theirs"]
    expected = [] if union else [True]
    assert [("merge conflict" in warning) for warning in read_history(project.evals).warnings] == expected
    assert read_baseline(project.evals)[0].technical.label == "theirs"
