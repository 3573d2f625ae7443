"""What llvmlite's pass managers run."""
