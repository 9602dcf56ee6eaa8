"""Read models for looking back: the timeline, a job's story, and what rests on what."""
