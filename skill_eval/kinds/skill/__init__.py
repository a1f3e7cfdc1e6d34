"""`run`: measures what a skill or a plugin changes. Its suites are loaded by project/."""
