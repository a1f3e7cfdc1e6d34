"""Which parts of a skill matter. docs/ablate.md explains the design, and benchmarks/ablation.py simulates it."""
