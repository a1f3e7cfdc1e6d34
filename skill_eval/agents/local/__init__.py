"""A small open model on this machine, for `--local`."""
