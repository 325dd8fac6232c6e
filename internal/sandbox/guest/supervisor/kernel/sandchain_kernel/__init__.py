"""The kernel: the Python process in a sandbox, which runs each file that it is sent as a cell of one notebook.

The kernel shares its process with code that may replace anything it can name. So what the kernel cannot do
without is bound at import, with `from ... import`, and the rest is allowed to fail.
"""
