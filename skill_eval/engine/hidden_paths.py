"""What an agent's commands, and the commands that test its work, must not see."""

from pathlib import Path

from skill_eval.core.settings import Settings
from skill_eval.core.suite import Suite
from skill_eval.storage.store import cache_folder
from skill_eval.system.disk import typed_path
from skill_eval.system.git import git_line, repository_of


def paths_to_hide(suite: Suite, settings: Settings) -> list[Path]:
    """Every place where the answers or the skill lie, git's copies of them included."""
    own = [suite.folder, suite.source or suite.folder]
    if suite.subject:
        own.append(suite.subject.path)
    own += [plugin.path for case in suite.cases for plugin in case.environment.plugins or ()]
    own += [path.resolve() for against in settings.comparison.against if (path := typed_path(against)).exists()]
    repositories = {repository for path in own if (repository := repository_of(path))}
    common = [root / found for root in repositories if (found := git_line(root, "rev-parse", "--git-common-dir"))]
    checkouts = [path.resolve().parent for path in common if path.name == ".git"]
    return [cache_folder(), *own, *repositories, *common, *checkouts, *filter(None, [suite.project])]
