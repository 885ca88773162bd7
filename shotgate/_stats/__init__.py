"""Evidence, bounds and the sequential rule. The proofs are in docs/guarantee.md."""
