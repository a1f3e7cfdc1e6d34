"""A prompt names a skill when it asks for it, and not when it uses the word that the skill is named after."""

import pytest

import skill_eval
from skill_eval.project.naming import SkillName
from tests.support.project import CONCISE, SKILL, scenarios

BPMN = SkillName("bpmn", "---\nname: bpmn\ndescription: Draws BPMN diagrams.\n---\n# bpmn\nLay the lanes out first.")
DOCX = SkillName("docx", "---\nname: docx\ndescription: Edits Word documents (.docx files).\n---\n")
COMPOSE = SkillName("docker-compose", "---\ndescription: Writes Compose files.\n---\nRun `docker-compose up`.")
BRAND = SkillName(
    "brand-guidelines",
    "---\nname: brand-guidelines\ndescription: Applies our colours.\n---\n# brand-guidelines\n"
    "The brand-guidelines skill reads skills/brand-guidelines/fonts. "
    "Call it as /brand-guidelines, in the brand-guidelines folder.",
)


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        (BPMN, "Draw a BPMN diagram of our refund process."),
        (BPMN, "Use BPMN for this, and save it as refund.bpmn."),
        (BPMN, "Look in docs/bpmn and in /bpmn/old."),
        (BPMN, "Is it UML/BPMN?"),
        (BPMN, "Draw it in BPMN. Skill levels vary in the team."),
        (BPMN, "Which BPMN skills should an analyst have?"),
        (DOCX, "Use docx, not odt."),
        (COMPOSE, "Use docker-compose to start the database."),
        (BRAND, "Follow our brand guidelines."),
        (BRAND, "Follow brand-guidelines.pdf."),
    ],
)
def test_a_word_of_the_task_is_no_name(name, prompt):
    assert (name.asked_for_in(prompt), name.spelt_out_in(prompt)) == (None, None)


@pytest.mark.parametrize(
    ("name", "prompt", "words"),
    [
        (BPMN, "Use the BPMN skill on this.", "BPMN skill"),
        (BPMN, "Use the `bpmn` skill.", "`bpmn` skill"),
        (BPMN, "/bpmn refunds", "/bpmn"),
        (BPMN, "Then run /modelling:bpmn.", "/modelling:bpmn"),
        (BPMN, "Load the skill called “bpmn”.", "skill called “bpmn”"),
        (COMPOSE, "Ask the docker-compose skill.", "docker-compose skill"),
        (BRAND, "Apply brand-guidelines to the deck.", "Apply brand-guidelines"),
    ],
)
def test_asking_for_the_skill_is_found(name, prompt, words):
    assert name.asked_for_in(prompt) == words


def test_a_coined_name_is_found_wherever_it_stands():
    assert BRAND.spelt_out_in("I want a deck, brand-guidelines and all.") == "brand-guidelines"


def naming_warnings(project, should_fire, task):
    triggers = f"## Triggers\n### Should fire\n- {should_fire}\n### Near misses\n- Longer, please.\n"
    project.make(triggers + scenarios(task), [CONCISE], SKILL + "\nA terse answer has one line.\n")
    return [warning for warning in skill_eval.check(project.skill).warnings if "names the skill" in warning]


def test_check_is_quiet_about_the_skills_own_word_and_a_slash_command_that_is_taken_off(project):
    assert naming_warnings(project, "Use terse wording.", "/terse Give a terse summary.") == []


def test_check_quotes_the_words_that_ask_for_the_skill(project):
    said = "\n".join(naming_warnings(project, "/terse this", "Try the terse skill."))
    assert "(/terse), so it fires whatever" in said
    assert "(terse skill), which the trials without the skill do not have" in said
