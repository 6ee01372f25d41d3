"""The invented history: two months of work on a shop, its billing service and a command-line tool."""

from ops.demo.script import Ask, Delegate, Edit, Run, Story, Think

OPUS = "claude-opus-4-6"
SONNET = "claude-sonnet-4-6"
GPT = "gpt-5.4"
CODEX = "gpt-5.3-codex"

# fmt: off
STORIES = [
    Story("Settle the auth flow", "storefront", "auth-sessions", OPUS, 0, [
        Ask("We keep going back and forth on the auth flow. JWTs in localStorage, or server sessions? Pick one."),
        Think("The answer depends on who reads the token, and on whether we must be able to revoke it."),
        Delegate("Find every place that reads the access token",
                 Run("rg -l access_token", "web/client.ts\nshop/auth/views.py"),
                 "Only `web/client.ts` and the login view use it. No other service verifies it."),
        "**Use server sessions.** Nothing else verifies our tokens, so JWTs buy us nothing.\n\n"
        "| | JWT in localStorage | Session cookie |\n|---|---|---|\n| Sign out everywhere | needs a deny list "
        "| delete the rows |\n| Readable by scripts | yes | no, it is `HttpOnly` |\n"
        "| Cost of a request | a signature check | one indexed lookup |",
        Ask("Agreed. Make the change, and be sure that signing in rotates the session id. "
            "I'll tell the mobile team on Friday."),
        Edit("shop/auth/views.py", 'return {"access_token": issue_jwt(user)}', "return start_session(request, user)"),
        Run("pytest tests/auth -q", "FAILED test_login_rotates_session - assert 's_41c' != 's_41c'\n"
            "1 failed, 23 passed in 1.84s", fails=True),
        "The test caught a session fixation bug: the visitor's anonymous id survived signing in.",
        Edit("shop/auth/sessions.py", "session = request.session", "session = request.session.rotate()"),
        Run("pytest tests/auth -q", "24 passed in 1.79s"),
        "All 24 tests pass, and the auth flow is settled:\n\n```python\ndef start_session(request, user):\n"
        "    session = request.session.rotate()  # never trust an id from before login\n"
        '    session.bind(user, idle=timedelta(days=14))\n    return redirect("/account")\n```\n\n'
        "- The cookie is `HttpOnly`, `Secure` and `SameSite=Lax`.\n- Changing a password ends every other session.",
    ]),
    Story("Stop webhooks from charging twice", "billing-api", "idempotent-webhooks", GPT, 1, [
        Ask("A retried payment webhook made two charges last night. Find out why."),
        Run("pytest -q -k replay", "FAILED test_replay - assert 2 == 1\n1 failed in 0.62s", fails=True),
        Think("Two workers can both pass the exists() check before either inserts."),
        Edit("billing/webhooks.py", "if not seen.exists(event.id):", "if seen.insert_if_new(event.id):"),
        Run("pytest -q -k replay", "1 passed in 0.58s"),
        "It was a race between the check and the insert. A **unique index** now decides which delivery wins.",
    ]),
    Story("Replay last month's webhooks safely", "billing-api", "idempotent-webhooks", OPUS, 3, [
        Ask("Write a script that replays stored webhooks. I'll add a unique index on event ids later."),
        Edit("billing/webhooks.py", "def handle(request):", "def handle(event):"),
        Run("git commit -am 'Replay stored webhooks'",
            "[idempotent-webhooks 4be21c7] Replay stored webhooks\n 2 files changed, 41 insertions(+)"),
        "`scripts/replay.py` now feeds stored events to the same handler.",
    ]),
    Story("Store sessions in Postgres", "storefront", "auth-sessions", CODEX, 6, [
        Ask("Try a sessions table, so that we can compare it with tokens."),
        Edit("shop/auth/sessions.py", "store = None", "store = PostgresStore(table='sessions')"),
        Run("git commit -am 'Add a session store'",
            "[auth-sessions 9c03f1a] Add a session store\n 3 files changed, 88 insertions(+)"),
        "A lookup takes **0.2 ms**, and nothing uses the store yet.",
    ]),
    Story("Follow logs across rotation", "logtail", "main", SONNET, 2, [
        Ask("`logtail -f` goes quiet after logrotate runs."),
        Edit("src/follow.rs", "if meta.len() < offset {", "if meta.ino() != inode || meta.len() < offset {"),
        Run("cargo test follow", "test result: ok. 9 passed; 0 failed"),
        "We kept reading the renamed file. It is now reopened whenever the **inode** changes.",
    ]),
    Story("Speed up the product listing", "storefront", "main", CODEX, 4, [
        Ask("The product listing takes two seconds. Where does the time go?"),
        Run("make profile URL=/products", "241 queries, 1.92s"),
        Edit("shop/catalog/views.py", "Product.objects.all()", 'Product.objects.prefetch_related("variants")'),
        Run("make profile URL=/products", "3 queries, 0.11s"),
        "Each product fetched its own variants. With a prefetch, **241 queries become 3**.",
    ]),
    Story("Round tax per invoice, not per line", "billing-api", "tax-rounding", OPUS, 7, [
        Ask("Some invoices are a cent away from what the card was charged."),
        Edit("billing/tax.py", "sum(round(line.tax, 2) for line in lines)", "cents(sum(line.tax for line in lines))"),
        Run("pytest tests/test_tax.py -q", "31 passed in 0.44s"),
        "We rounded each line, and the processor rounds the total. Now both round once.",
        Ask("Should we correct the old invoices? I'll ask the auditor tomorrow."),
        "No. An issued invoice must not change, so send a **credit note** where we overcharged.",
    ]),
    Story("Add a --since flag", "logtail", "since-flag", CODEX, 9, [
        Ask("Add --since, taking values like 15m or 2h. It has to be quick on huge files."),
        Edit("src/main.rs", "let start = 0;", "let start = seek::first_after(&mut file, args.since)?;"),
        Run("cargo test seek", "test result: ok. 6 passed; 0 failed"),
        "It bisects by timestamp, so the file's size hardly matters:\n\n```bash\nlogtail --since 15m app.log\n```",
    ]),
    Story("Fix the flaky checkout test", "storefront", "main", SONNET, 13, [
        Ask("The checkout test fails about one run in ten on CI."),
        Run("npx playwright test checkout --repeat-each 30", "3 failed\n27 passed", fails=True),
        Edit("e2e/checkout.spec.ts", "await page.waitForTimeout(500);", "await expect(payButton).toBeEnabled();"),
        Run("npx playwright test checkout --repeat-each 30", "30 passed"),
        "The test clicked *Pay* before the shipping quote arrived. It now waits for the button.",
    ]),
    Story("Plan a zero-downtime migration", "billing-api", "main", OPUS, 16, [
        Ask("How do we make invoices.currency NOT NULL without locking the table?"),
        "Backfill in batches, then validate a constraint while writes go on:\n\n```sql\nALTER TABLE invoices\n"
        "  ADD CONSTRAINT has_currency CHECK (currency IS NOT NULL) NOT VALID;\n"
        "ALTER TABLE invoices VALIDATE CONSTRAINT has_currency;\n```\n\nAfter that, `SET NOT NULL` skips its scan.",
    ]),
    Story("Make the cart work by keyboard", "storefront", "cart-focus", SONNET, 21, [
        Ask("Focus escapes the cart drawer when I press Tab."),
        Edit("web/cart.ts", 'drawer.classList.add("open");', "drawer.showModal();"),
        "The drawer is now a modal `<dialog>`, which holds focus and closes on Escape.",
    ]),
    Story("Rate-limit the public API", "billing-api", "rate-limits", GPT, 24, [
        Ask("One client is polling /invoices forty times a second. Add a fair limit."),
        Edit("billing/app.py", "middleware = [auth]", "middleware = [auth, TokenBucket(rate=10, burst=50)]"),
        Run("pytest -q", "188 passed in 6.10s"),
        "Each key gets **10 requests a second**, in bursts of up to 50. The rest get a 429 with `Retry-After`.",
    ]),
    Story("Survive invalid UTF-8", "logtail", "main", SONNET, 30, [
        Ask("It panics on a log with binary junk in it."),
        Edit("src/lines.rs", "str::from_utf8(&line).unwrap()", "String::from_utf8_lossy(&line)"),
        Run("cargo test", "test result: ok. 41 passed; 0 failed"),
        "Bad bytes now print as a replacement character, and the rest of the line is kept.",
    ]),
    Story("Why are shoppers signed out at random?", "storefront", "main", GPT, 37, [
        Ask("People with two tabs open get signed out. Is it the token refresh?"),
        Run("rg -n refresh web/client.ts", "48:  if (expired(token)) token = await refresh();"),
        "Yes. Both tabs spend the same refresh token, and the second looks like theft. A lock would hide it, "
        "but the auth flow deserves a proper decision.",
    ]),
    Story("Retry failed payments with backoff", "billing-api", "dunning", SONNET, 43, [
        Ask("We retry declined cards every hour, forever. What should we do instead?"),
        Edit("billing/retries.py", "DELAYS = repeat(hours(1))", "DELAYS = [days(1), days(3), days(7)]"),
        "1. Retry after **1, 3 and 7 days**.\n2. Never retry a hard decline.\n3. Then pause the subscription.",
    ]),
    Story("Shrink the release binary", "logtail", "release", CODEX, 51, [
        Ask("Why is a tail clone 14 MB?"),
        Edit("Cargo.toml", "debug = true", 'strip = true\nlto = "fat"'),
        Run("cargo build --release && du -h target/release/logtail", "1.9M\ttarget/release/logtail"),
        "It was mostly debug symbols. The binary is now **1.9 MB**.",
    ]),
    Story("Cache dependencies in the Docker build", "storefront", "main", OPUS, 58, [
        Ask("Every Docker build reinstalls all the dependencies."),
        Edit("Dockerfile", "COPY . .\nRUN npm ci", "COPY package*.json ./\nRUN npm ci\nCOPY . ."),
        "The lock file is now copied first, so a change to the source no longer invalidates the install layer.",
    ]),
]
# fmt: on
