"""Runs files as the cells of one notebook.

The kernel shares its process with code that may replace anything it can name. So what the kernel cannot do
without is bound at import, with `from ... import`, and the rest is allowed to fail.
"""
