"""The rules of proof, and the exact check of a certificate. docs/proofs.md lists the rules by file."""
