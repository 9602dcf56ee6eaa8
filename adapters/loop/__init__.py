"""What the completion loop touches: briefs, git, processes, checks and coding agents."""
