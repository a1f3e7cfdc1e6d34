"""`review`: scores a review agent against diffs with known defects."""
