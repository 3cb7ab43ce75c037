"""From `linalg`, `tensor`, `arith`, `math` and `scf` ops to loop nests."""
