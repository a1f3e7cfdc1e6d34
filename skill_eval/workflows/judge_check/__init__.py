"""`calibrate` without labels: tries the judge on known answers. Start reading at check.py."""
