"""The history that the browser tests look at."""

from tests.transcripts import Claude, Codex

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
HOSTILE = (
    '<script>document.title="ran"</script><img src="http://example.invalid/a.png" onerror="alert(1)"> '
    "![remote](http://example.invalid/b.png) [link](javascript:alert(1))\n\n| a |\n|:-:|\n| b |"
)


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
