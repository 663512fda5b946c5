"""Untrusted: looks for a plan and for the arguments that the kernel asks for."""
