"""The kernel: the Python process in a sandbox, which has IPython run each file that it is sent as a notebook's cell.

The kernel shares its process with code that may replace anything it can name. So what the kernel cannot do
without is bound at import, with `from ... import`, and the rest is allowed to fail.
"""
