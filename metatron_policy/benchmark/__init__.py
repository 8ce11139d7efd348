"""Any policies on any tasks, with the same starts and pushes for all."""
