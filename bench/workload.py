"""What both sides run. A step is one streamed model call, and one tool that returns 2 kB."""

STEPS = 14
PROMPT = "You are `architect`, and you look things up."
PAGE = ("The quick brown fox jumps over the lazy dog. " * 46)[:2048]

WORK, ANSWER, WAIT = "Look it all up.", "Answer at once.", "Take your time."
"""What the scripted model is told, for a turn of 14 steps, of one, or of one that never ends."""

DOCKERFILE = {"path": "Dockerfile", "content": 'FROM python:3.11\nCOPY . /app\nCMD ["app"]\n'}
"""What a step with a real tool has checked."""

JOB, SMALL_JOB = "Look around, then round the pages up.", "Round the pages up."
FIX = "sed -i 's|$1 /|($1 + $2 - 1) /|' src/pages.sh"
LOOKS = ("ls src", "cat src/pages.sh", "grep -rn pages src", "head test.sh", "wc -l src/pages.sh")
COMMANDS = {JOB: [*(LOOKS * 6)[:28], FIX, "sh test.sh"], SMALL_JOB: [FIX]}
SHOP = {
    "src/pages.sh": "pages() { echo $(($1 / $2)); }\n",
    "test.sh": '. src/pages.sh; test "$(pages 20 10)" = 2 && echo "1 passed"\n',
}
WRITE_LARGE_FILES, LARGE_CALLS, LARGE_FILE_BYTES = "Write the large files.", 15, 4 * 1024 * 1024
