"""Everything that talks to a model: trials, the judge's transport, the local model."""
