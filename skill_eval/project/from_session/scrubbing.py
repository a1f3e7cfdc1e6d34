"""Makes a session's texts fit to commit: credentials become canaries, and this machine's paths go."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath

from skill_eval.agents.claude_code.session_log.reading import Session
from skill_eval.content.documents import read_content
from skill_eval.content.local_paths import LocalPaths
from skill_eval.content.secrets.credentials import Credential, credentials_in, is_hard_to_guess
from skill_eval.content.secrets.stand_ins import StandIns

_SOURCE_CODE = re.compile(
    r"(?i)\.(?:pyi?|[mc]?[jt]sx?|vue|java|kt|scala|go|rs|[ch](?:pp)?|c[cs]|swift|rb|php|dart|lua|exs?|tf)"
)


class Scrubber:
    """Scrubs any text of one session. `typed` is what the user wrote besides, and `moved` renames files."""

    def __init__(self, session: Session, typed: Sequence[str], moved: Mapping[str, str]) -> None:
        self.stand_ins = StandIns(_credentials(session, typed), session.key)
        self.paths = LocalPaths(session.project, [Path.home()], moved)

    def text(self, text: str) -> str:
        return self.paths.removed_from(self.stand_ins.put_into(text))

    def file(self, name: str, content: str) -> str:
        return self.paths.removed_from(self.stand_ins.put_into(content, _is_code(PurePath(name))), is_file=True)

    def finds_credential(self, name: str, data: bytes) -> bool:
        """Whether the text in a binary file, such as a PDF, has a credential. It cannot be replaced there."""
        text = read_content(name, data).text
        return self.stand_ins.are_needed_in(text) or any(credentials_in(text))


def _credentials(session: Session, typed: Sequence[str]) -> Iterator[Credential]:
    """Also those in what is not planted: a key may have its label in one place, and stand bare in another."""
    for text in (*(turn.text for turn in session.turns), *session.answers, *session.answers.values(), *typed):
        yield from credentials_in(text)
    for question, answer in session.answers.items():
        yield from credentials_in(f"{question.rstrip(' ?:')}: {answer}")
    for path, file in session.files.items():
        yield from credentials_in(path.as_posix())
        if isinstance(content := file.content, str):
            yield from credentials_in(content, _is_code(path))
    for text in session.commands:  # this may be code too, in which a short value is a variable's name
        yield from (found for found in credentials_in(text) if is_hard_to_guess(found.value))


def _is_code(path: PurePath) -> bool:
    return bool(_SOURCE_CODE.fullmatch(path.suffix))
