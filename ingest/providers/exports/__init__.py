"""The account exports of web chats: a ZIP, its unpacked folder, or one of its JSON files."""

from ingest.providers.exports.chatgpt import ChatGpt
from ingest.providers.exports.claude_ai import ClaudeAi
from ingest.providers.exports.xai import Xai

__all__ = ["ChatGpt", "ClaudeAi", "Xai"]
