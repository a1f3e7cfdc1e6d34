"""What each command does, without printing: each calls the stages of the pipeline in order."""
