"""What a skill leads to, as the selection of changed skills finds it."""

from skill_eval.project.reach import explorer_of


def reached_paths(skill_folder, project):
    """The files outside the skill's own folder."""
    folder = skill_folder.resolve()
    paths = explorer_of(folder, project.resolve()).paths_from(folder)
    return {path for path in paths if not path.is_relative_to(folder)}
