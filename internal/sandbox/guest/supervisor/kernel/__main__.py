"""Starts the Python process that runs a sandbox's code. The supervisor (process 1) runs this folder as a zip file."""

from sandchain_kernel.kernel import main

main()
