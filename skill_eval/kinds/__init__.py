"""What a skill eval, a review and a replay each do differently."""
