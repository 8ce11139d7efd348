"""Batched MuJoCo, scenes, randomisation and rendering."""
