"""What a trial is, its key, and its file."""
