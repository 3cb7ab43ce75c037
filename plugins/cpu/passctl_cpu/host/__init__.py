"""What runs the kernels: memory, threads, and the program around them."""
