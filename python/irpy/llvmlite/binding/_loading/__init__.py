"""From a module or its bytes to loaded code."""
