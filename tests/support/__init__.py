"""What the tests, the benchmark and the demonstration share. tests/conftest.py has the fixtures."""
