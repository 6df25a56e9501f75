"""The step that both sides run: one streamed model call, and one tool that returns 2 kB."""

STEPS = 14
PROMPT = "You are `architect`, and you look things up."
PAGE = ("The quick brown fox jumps over the lazy dog. " * 46)[:2048]

WORK, ANSWER, WAIT = "Look it all up.", "Answer at once.", "Take your time."
"""What the scripted model is told, for a turn of 14 steps, of one, or of one that never ends."""

WRITE_LARGE_FILES, LARGE_CALLS, LARGE_FILE_BYTES = "Write the large files.", 15, 4 * 1024 * 1024
