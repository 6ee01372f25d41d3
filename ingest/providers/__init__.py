"""The built-in providers. They import only `conversations.provider`."""
