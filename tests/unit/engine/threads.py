"""Builds the events of a thread."""

from datetime import UTC, datetime

from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart

from crewdock_contracts import events
from crewdock_contracts.base import SERVER
from crewdock_engine.turns.history import History
from crewdock_engine.turns.responses import dump_response

TURN = "this-turn"


class Thread:
    def __init__(self):
        self.events = []
        self.turn = TURN

    def add(self, payload):
        entry = events.Entry.of(payload, SERVER).model_dump()
        seq = len(self.events) + 1
        self.events.append(events.Event(**entry, seq=seq, turn_id=self.turn, at=datetime.now(UTC)))
        return seq

    def message(self, text):
        return self.add(events.UserMessage(agent="architect", text=text))

    def briefing(self, text):
        return self.add(events.AgentBriefed(text=text))

    def note(self, text):
        return self.add(events.AgentNote(text=text))

    def reply(self, text="", *tools, arguments="{}", purpose="step"):
        """Gives the ids of its calls."""
        parts = [TextPart(text), *(ToolCallPart(tool, arguments, "theirs") for tool in tools)]
        stored = dump_response(ModelResponse(parts))
        usage = {"model": "openai:any", "input_tokens": 1, "output_tokens": 1}
        self.add(events.ModelReplied(response=stored, purpose=purpose, **usage))
        return [part["tool_call_id"] for part in stored["parts"] if "tool_call_id" in part]

    def result(self, call_id, content, status="ok", origin="model"):
        fields = {"call_id": call_id, "content": content, "status": status, "origin": origin}
        return self.add(events.ToolResult(tool="any", **fields))

    def exchange(self, content, status="ok", arguments="{}"):
        [call_id] = self.reply("", "read_file", arguments=arguments)
        return self.result(call_id, content, status)

    @property
    def history(self):
        return History.of(self.events, TURN)

    @property
    def sent(self):
        """What the model is sent after the system prompt, a word for each part."""
        parts = [part for message in self.history.messages("system") for part in message.parts]
        return [getattr(part, "content", None) or part.tool_name for part in parts[1:]]
