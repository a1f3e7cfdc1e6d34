"""What the judge is shown and asked, and how its votes become grades."""
