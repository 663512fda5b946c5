"""A claim and its cases in words, tables and plots."""
