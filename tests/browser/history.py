"""The history that the browser tests look at."""

from tests.transcripts import Claude, Codex

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
HOSTILE = (
    '<script>document.title="ran"</script><img src="http://example.invalid/a.png" onerror="alert(1)"> '
    "![remote](http://example.invalid/b.png) [link](javascript:alert(1))\n\n| a |\n|:-:|\n| b |"
)
TYPED = "2*3*4 in __init__\n    C:\\temp\\*\n[ref]: https://example.invalid/"


def write_history(machine):
    shop = Claude("shop").user(
        [{"type": "text", "text": "Fix the walrus checkout"}, {"type": "image", "source": {"data": PIXEL}}]
    )
    shop.reply({"type": "thinking", "thinking": "The cart is suspect."})
    shop.tool("Edit", {"file_path": "/srv/shop/cart.py", "old_string": "total = 0", "new_string": "total = 1"})
    shop.tool("Bash", {"command": "make test"}, "start " + "filler " * 900 + "finish")
    shop.reply("It is **fixed**:\n\n```python\ndef total():\n    return 1\n```").save(machine)
    Claude("helper").chat("Look at the cart", "Looked.").save(
        machine, f"{shop.folder}/shop/subagents/agent-helper.jsonl"
    )
    Claude("hostile", cwd=f"/srv/{HOSTILE[:40]}").user(HOSTILE).tool(HOSTILE, {"a": HOSTILE}, HOSTILE).reply(
        HOSTILE
    ).save(machine)
    Claude("long", "2026-02-01T10:00:00").chat(*(f"message number {number}." for number in range(500))).save(machine)
    Codex("api").turn("t").user("Rate-limit the narwhal endpoint").reply("Done.").tokens(500).save(machine)
    write_busy_session(machine)


def write_busy_session(machine):
    busy = Claude("busy", "2026-02-02T10:00:00", cwd="/srv/yard").user(TYPED).reply("Trying both.")
    for name in ("lint", "build"):
        busy.reply({"type": "tool_use", "id": name, "name": "Bash", "input": {"command": f"make {name}"}})
    busy.user([{"type": "tool_result", "tool_use_id": "build", "content": "no rule to build", "is_error": True}])
    busy.user([{"type": "tool_result", "tool_use_id": "lint", "content": "all tidy"}])
    busy.reply("The build is broken.")
    busy.chat(*(f"aside {number}" for number in range(120)))
    busy.user("Ask for help").tool("Task", {"prompt": "Survey the yard"}, "It is muddy.")
    busy.tool("Bash", {"command": "make deploy"}, "mud " * 900 + "quagmire", failed=True)
    busy.reply("No luck.").chat(*(f"afterthought {number}" for number in range(20))).save(machine)
    Claude("scout", "2026-02-02T11:00:00", cwd="/srv/yard").chat("Survey the yard", "Surveyed.").save(
        machine, f"{busy.folder}/busy/subagents/agent-scout.jsonl"
    )
