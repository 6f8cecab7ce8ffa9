"""What stands in for the hardware that the tests do not have."""
