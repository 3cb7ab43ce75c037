"""What integer tensors hold."""
