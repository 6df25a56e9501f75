"""What is told, when, and in which words, as pure functions. Nothing here does I/O."""
