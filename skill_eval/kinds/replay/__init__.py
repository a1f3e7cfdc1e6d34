"""`replay`: tests review prompts against the defects that they once missed."""
