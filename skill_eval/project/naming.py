"""Tells a prompt that asks for a skill by name from one that only uses a word which the skill is named after."""

import re
from dataclasses import dataclass
from functools import cached_property

from skill_eval.core.subject import Subject

_QUOTE = r"""[`*"'‘’“”]{0,2}"""
_BEFORE = r"(?<![\w./@-])"
_AFTER = r"(?![\w/-]|\.\w)"
_VERB = r"\b(?:use|using|invoke|load|call|run|apply|follow)(?: (?:the|my|our|your))?"
_TITLE_OR_NAME_LINE = re.compile(r"^(?:#+ *[\w-]+|name:.*)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class SkillName:
    """One name of a skill.

    A skill that is named after its field, as pdf and docker-compose are, uses that word in its own text as any user
    would. A name that was made up for the skill, as brand-guidelines was, appears there only as a name.
    """

    name: str
    own_text: str
    """The skill's SKILL.md."""

    def asked_for_in(self, prompt: str) -> str | None:
        """The words by which the prompt tells the agent to use the skill, if it does."""
        found = self._as_a_skill.search(prompt)
        if found is None and (with_verb := self._with_verb.search(prompt)) and not self._is_word_of_the_field:
            found = with_verb
        return found[0].strip() if found else None

    def spelt_out_in(self, prompt: str) -> str | None:
        """The name as the prompt has it, if it is made of several words that nobody would join by chance."""
        found = self._as_a_word.search(prompt) if re.search(r"\w[-_]\w", self.name) else None
        return found[0] if found and not self._is_word_of_the_field else None

    @cached_property
    def _is_word_of_the_field(self) -> bool:
        prose = self._as_a_skill.sub(" ", _TITLE_OR_NAME_LINE.sub("", self.own_text))
        as_word_or_file = rf"(?<![\w/-]){re.escape(self.name)}(?![\w/-]| (?:directory|folder)\b)"
        return re.search(as_word_or_file, prose, re.IGNORECASE) is not None

    @cached_property
    def _as_a_word(self) -> re.Pattern[str]:
        return re.compile(f"{_BEFORE}{re.escape(self.name)}{_AFTER}", re.IGNORECASE)

    @cached_property
    def _with_verb(self) -> re.Pattern[str]:
        return re.compile(f"{_VERB} {_QUOTE}{re.escape(self.name)}{_AFTER}{_QUOTE}", re.IGNORECASE)

    @cached_property
    def _as_a_skill(self) -> re.Pattern[str]:
        name = rf"(?:[\w-]+:)?{re.escape(self.name)}{_AFTER}"
        forms = (
            rf"(?<![^\s`\"'(])/{name}",
            rf"{_BEFORE}{_QUOTE}{name}{_QUOTE} skill(?![\w-])",
            rf"\bskill(?::| called| named)? {_QUOTE}{name}{_QUOTE}",
        )
        return re.compile("|".join(forms), re.IGNORECASE)


def skill_names(name: str, subject: Subject | None) -> list[SkillName]:
    """Each name by which a prompt could ask for the subject: `name`, its alias, and those of a plugin's skills."""
    if subject is None:
        return [SkillName(name, "")]
    main_files = (blob for path, blob in subject.files.items() if path.rpartition("/")[2].lower() == "skill.md")
    own_text = "\n".join(blob.text() for blob in main_files) or subject.body
    return [SkillName(each, own_text) for each in dict.fromkeys((name, *subject.skill_names))]
