"""The four model APIs. Each finds the tool results in a request, and streams a reply as server-sent events."""

import json

from tests.harnesses.mock.script import Call, new_id


def named_events(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def plain_events(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


class AnthropicMessages:
    path_ending = "/messages"

    def tool_results(self, body):
        contents = [message["content"] for message in body["messages"] if isinstance(message["content"], list)]
        return [block.get("content") for blocks in contents for block in blocks if block["type"] == "tool_result"]

    def stream(self, body, reply, usage):
        if isinstance(reply, Call):
            block = {"type": "tool_use", "id": reply.id, "name": reply.tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
            stop_reason = "tool_use"
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": reply.text}
            stop_reason = "end_turn"
        message = {
            "id": new_id("msg"),
            "type": "message",
            "role": "assistant",
            "model": body["model"],
            "content": [],
            "stop_reason": None,
            "usage": {"input_tokens": usage.input, "cache_read_input_tokens": usage.cache_read, "output_tokens": 0},
        }
        return named_events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": usage.output}},
            {"type": "message_stop"},
        )


class OpenAIResponses:
    path_ending = "/responses"

    def tool_results(self, body):
        return [item["output"] for item in body["input"] if item.get("type", "").endswith("_call_output")]

    def stream(self, body, reply, usage):
        response_id = new_id("resp")
        counts = {
            "input_tokens": usage.prompt,
            "input_tokens_details": {"cached_tokens": usage.cache_read},
            "output_tokens": usage.output,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.total,
        }
        return named_events(
            {"type": "response.created", "response": {"id": response_id}},
            {"type": "response.output_item.done", "output_index": 0, "item": self._item(reply)},
            {"type": "response.completed", "response": {"id": response_id, "usage": counts}},
        )

    def _item(self, reply):
        if not isinstance(reply, Call):
            content = [{"type": "output_text", "text": reply.text}]
            return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
        if reply.tool == "tool_search":
            return {
                "type": "tool_search_call",
                "call_id": reply.id,
                "execution": "client",
                "status": "completed",
                "arguments": reply.arguments,
            }
        return {
            "type": "function_call",
            "id": new_id("fc"),
            "call_id": reply.id,
            "namespace": reply.namespace,
            "name": reply.tool,
            "arguments": json.dumps(reply.arguments),
        }


class OpenAIChat:
    path_ending = "/chat/completions"

    def tool_results(self, body):
        return [message["content"] for message in body["messages"] if message["role"] == "tool"]

    def stream(self, body, reply, usage):
        if isinstance(reply, Call):
            function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
            call = {"index": 0, "id": reply.id, "type": "function", "function": function}
            delta = {"role": "assistant", "tool_calls": [call]}
            finish_reason = "tool_calls"
        else:
            delta = {"role": "assistant", "content": reply.text}
            finish_reason = "stop"
        counts = {
            "prompt_tokens": usage.prompt,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens": usage.output,
            "total_tokens": usage.total,
        }
        chunk = {"id": new_id("chatcmpl"), "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
        events = plain_events(
            chunk | {"choices": [{"index": 0, "delta": delta}]},
            chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}], "usage": counts},
        )
        return f"{events}data: [DONE]\n\n"


class Gemini:
    path_ending = ":streamGenerateContent"

    def tool_results(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        return [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]

    def stream(self, body, reply, usage):
        if isinstance(reply, Call):
            part = {"functionCall": {"name": reply.tool, "args": reply.arguments}}
        else:
            part = {"text": reply.text}
        counts = {
            "promptTokenCount": usage.prompt,
            "cachedContentTokenCount": usage.cache_read,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.total,
        }
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        return plain_events({"candidates": [candidate], "usageMetadata": counts})


APIS = (AnthropicMessages(), OpenAIResponses(), OpenAIChat(), Gemini())


def api_at(path):
    return next((api for api in APIS if path.endswith(api.path_ending)), None)
