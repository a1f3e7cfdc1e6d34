"""The questions that the report of every kind of eval answers. A kind's own are in its package."""
