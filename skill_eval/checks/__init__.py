"""What a row can check. base.py says how to add a check, registry.py lists them, and grading.py applies them."""
