"""The torch networks. Each reads an observation dict and gives joint offsets in action scales."""
