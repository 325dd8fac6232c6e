"""Starts the Python process that runs a sandbox's code. The supervisor (process 1) runs this folder as a zip file."""

import sys
from importlib import import_module

# An image that has no IPython of its own finds one here.
sys.path.append("/usr/share/sandchain/ipython")

import_module("sandchain_kernel.kernel").main()
