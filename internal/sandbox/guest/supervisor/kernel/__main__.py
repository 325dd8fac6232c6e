"""The Python side of the runner. The supervisor runs this folder as a zip archive."""

from sandchain_kernel.kernel import main

main()
