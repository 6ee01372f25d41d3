"""Prompts on which the hook should be silent in both real projects. A model wrote them."""

UNCOVERED = """
why did we choose Postgres over MongoDB for the user accounts?
how did we fix the memory leak in the websocket server?
what did we decide about rate limiting the public API per customer?
which Kubernetes namespace does the staging deployment use?
why did we drop support for Internet Explorer?
how do we rotate the signing keys for session cookies?
what was the cause of the duplicate invoices last quarter?
what did I say about translating the interface into German?
how did we set up the Terraform state bucket?
why is the Redis cache flushed on every deploy?
what command did we use to restore the database from a snapshot?
why did we move from Jenkins to Buildkite?
how did we fix the crash on Android when the screen rotates?
what is the retention period for audit logs?
did we ever add two-factor login for administrators?
why does the nightly job send emails twice?
what did we decide about supporting Mercurial repositories?
how did we fix the daylight saving bug in the scheduler?
which Grafana dashboard shows the error rate?
why did we rewrite the parser in Rust?
what was wrong with the Stripe webhook signature check?
how many replicas does the production cluster run?
why did we stop publishing the Python bindings?
what did the penetration test find in the upload form?
how did we make the PDF export keep its page numbers?
what did I ask for in the onboarding survey?
why did we pick gRPC for the plugin interface?
how do we run the load tests against the Kafka consumer?
what was the fix for the flaky Selenium checkout test?
where did we end up storing the feature flags?
why did we turn off the Slack notifications for failed builds?
how did we get the FreeBSD build to link?
what did legal say about the telemetry consent banner?
why is the GraphQL schema generated at build time?
how did we handle LDAP groups when mapping permissions?
what is the difference between a mutex and a semaphore?
how do I center a div vertically?
ModuleNotFoundError: No module named 'pandas'
error[E0502]: cannot borrow `items` as mutable because it is also borrowed as immutable
java.lang.NullPointerException at com.shop.OrderService.total
""".strip().splitlines()

ROUTINE = """
ok
yes please
continue
run the tests again
thanks, that looks good
commit this and push
/clear
/review the current branch for security problems
can you fix the lint errors?
please commit the changes with a good message
create a new branch and open a pull request
rebase on main and resolve the conflicts
run the linter and fix whatever it finds
update the README to match the new behaviour
add tests for the code you just wrote
go ahead and implement the plan
can you review the changes on this branch?
what do you think?
is everything done now?
why did that fail?
what does this function do?
undo the last change
try again, it still does not work
make the error message clearer
bump the version and update the changelog
remove the unused imports and format the code
show me the diff
can you summarize what you changed?
check whether CI is green
address the review comments on the PR
rename this variable to something more descriptive
let's go with the second option
the build is failing, can you take a look?
split this file into smaller modules
write a short description for the pull request
are there any other places that need the same fix?
squash the last three commits into one
did the tests pass?
what should we work on next?
keep going until all the tests pass
""".strip().splitlines()
