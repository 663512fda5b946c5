"""The worst case over a whole class of losses, by semidefinite programming.

An `outline` fixes the sizes and the numbers. The `reading` evaluates the claim on symbolic points, the
`program` finds their worst Gram matrix, and the `witness` is a case built from it, for the kernel to judge.
"""
