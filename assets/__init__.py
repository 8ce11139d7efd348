"""Model files, shipped checkpoints and built-in motions."""
