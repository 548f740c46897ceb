"""Data flow for both languages.

Each function is interpreted once, with a label on each parameter. A call swaps its callee's labels for those of its
arguments, and `tracing` follows the labels that are left back to where their values enter the program.
"""
