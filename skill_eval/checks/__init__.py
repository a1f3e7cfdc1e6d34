"""What a row can check. Each family has one module, with its record and its grader."""
