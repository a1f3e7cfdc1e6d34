"""What the agents share whose whole program runs in our sandbox, behind a relay that holds the key."""
