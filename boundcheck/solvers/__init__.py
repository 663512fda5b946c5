"""Untrusted numerics. They propose cases and answers, which the kernel then checks."""
