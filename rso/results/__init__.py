"""`Runs`, with its statistics and its drawings."""
