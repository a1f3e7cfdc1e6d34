"""What is kept between runs: the content store, results.json, history.jsonl and calibration.json."""
