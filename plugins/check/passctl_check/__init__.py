"""`--check`: runs both sides of each change that a pass makes, and compares them.

Other plugins may import `passctl_check.retyping` and `passctl_check.distances`.
"""
