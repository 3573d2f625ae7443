"""What is known of this machine and of others."""
