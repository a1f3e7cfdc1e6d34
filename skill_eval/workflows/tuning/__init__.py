"""skill-eval tune: a better description, confirmed on prompts that it was not tuned on."""
