"""What the tests share: small networks, the oracle, and ways to run a compiled library."""
