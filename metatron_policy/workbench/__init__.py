"""Skill files: writing, scoring and tuning them."""
