"""A large fixture is built once, and no trial sees what another did to its copy."""

import os
import shutil
import sys

import pytest

from skill_eval.execution.fixture_copies import FixtureCopies, unshare
from skill_eval.system.disk import exact_tree

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links, modes and change times")


@pytest.fixture
def builds():
    return []


@pytest.fixture
def copies(tmp_path):
    return FixtureCopies(tmp_path / "fixtures")


@pytest.fixture
def lend(tmp_path, copies, builds):
    def build(root):
        builds.append(root)
        (root / "src").mkdir()
        (root / "src/a.py").write_text("old")
        (root / "b.txt").write_text("old")
        (root / "link").symlink_to("b.txt")

    def lend(name, linked=False, key="key"):
        copies.lend(key, tmp_path / name, build, linked)
        return tmp_path / name

    return lend


def content(root):
    return {name: (blob.kind, blob.digest, blob.executable) for name, blob in exact_tree(root).items()}


def let_the_clock_tick(root):
    """A file system's clock is coarse, and a real trial starts long after its copy was made."""
    marker = root.with_name("tick")
    marker.touch()
    first = marker.stat().st_ctime_ns
    while marker.stat().st_ctime_ns == first:
        marker.touch()


def edit_and_hide_it(root):
    before = (root / "src/a.py").stat()
    (root / "src/a.py").write_text("new")
    os.utime(root / "src/a.py", ns=(before.st_atime_ns, before.st_mtime_ns))


def put_a_link_in_place_of_a_folder(root):
    shutil.rmtree(root / "src")
    (root / "src").symlink_to(root.parent)


def test_each_key_is_built_once(lend, builds):
    assert content(lend("one")) == content(lend("two", linked=True)) == content(lend("three", key="other"))
    assert len(builds) == 2


@pytest.mark.parametrize(
    "change",
    [
        edit_and_hide_it,
        put_a_link_in_place_of_a_folder,
        lambda root: (root / "src/new/deep").mkdir(parents=True),
        lambda root: (root / "src/a.py").unlink(),
        lambda root: (root / "src/a.py").chmod(0o755),
        lambda root: (root / "src").chmod(0),
        lambda root: (root / "src").rename(root / "lib"),
    ],
)
def test_a_used_copy_is_restored_without_copying_what_is_untouched(lend, copies, change):
    first = lend("one")
    fresh, untouched = content(first), (first / "b.txt").stat()
    let_the_clock_tick(first)
    change(first)
    copies.take_back(first)
    second = lend("two")
    assert content(second) == fresh and not first.exists()
    assert (second / "b.txt").stat().st_ctime_ns == untouched.st_ctime_ns


def test_a_copy_that_was_replaced_by_a_link_is_not_lent_again(lend, copies, tmp_path):
    first = lend("one")
    fresh = content(first)
    first.rename(tmp_path / "elsewhere")
    first.symlink_to(tmp_path / "elsewhere")
    copies.take_back(first)
    second = lend("two")
    assert not second.is_symlink() and content(second) == fresh


def test_linked_trials_share_a_file_until_one_is_about_to_edit_it(lend):
    one, two = lend("one", linked=True) / "b.txt", lend("two", linked=True) / "b.txt"
    assert one.samefile(two)
    unshare(one)
    assert one.stat().st_mtime_ns == two.stat().st_mtime_ns
    one.write_text("new")
    assert two.read_text() == (lend("three") / "b.txt").read_text() == "old"
