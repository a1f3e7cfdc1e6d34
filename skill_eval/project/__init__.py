"""The user's repository: its skills and sets, its rules, its configuration and its versions."""
