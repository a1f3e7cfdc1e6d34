"""What an agent's commands, and the commands that test its work, must not see."""

from pathlib import Path

from skill_eval.model.settings import Settings
from skill_eval.model.suite import Suite
from skill_eval.store import cache_folder
from skill_eval.system.disk import typed_path
from skill_eval.system.git import git_line, repository_of


def answer_places(suite: Suite, settings: Settings) -> list[Path]:
    """Every place where the answers or the skill lie, git's copies of them included."""
    own = [suite.folder, *filter(None, [suite.source]), *([suite.subject.path] if suite.subject else [])]
    own += [plugin.path for case in suite.cases for plugin in case.plugins or ()]
    own += [path.resolve() for against in settings.against if (path := typed_path(against)).exists()]
    repositories = {repository for path in own if (repository := repository_of(path))}
    common = [root / found for root in repositories if (found := git_line(root, "rev-parse", "--git-common-dir"))]
    checkouts = [path.resolve().parent for path in common if path.name == ".git"]
    return [cache_folder(), *own, *repositories, *common, *checkouts, *filter(None, [suite.project])]
