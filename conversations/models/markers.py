"""What an event looks like if it has one of the markers in `Event.Marker`."""

import re

# Tools whose every call holds the whole to-do list, and with them those that change one item.
WHOLE_LIST_TOOLS = {"todowrite", "todo_write", "update_plan", "write_todos", "manage_todo_list", "update_todo_list"}
TODO_TOOLS = {*WHOLE_LIST_TOOLS, "taskcreate", "taskupdate"}
# What `git commit` prints: the branch, the hash and the subject.
COMMIT_OUTPUT = re.compile(
    r"^\[([^\s\]]{1,200})[^\]\n]{0,20} ([0-9a-f]{7,40})\] (.+)$(?=\n(?: \w+: .*\n)* \d+ files? changed)", re.MULTILINE
)
