"""FileCheck tests for passes, run in process by pytest."""
