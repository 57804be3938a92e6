"""The command line. Each command has its options, its work and its wording in one module.

The modules import NumPy and Pillow only when they run, so that help and wrong usage are quick.
"""
