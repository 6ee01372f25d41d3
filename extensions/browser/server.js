const TIMEOUT_MS = 20_000; // Chrome stops a worker whose request takes 30 seconds.

/** Returns what went wrong, or nothing once the server has stored the visits. */
export async function send({ address, token }, visits) {
  try {
    const response = await fetch(`${address}/api/visits`, {
      method: "POST",
      headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
      body: JSON.stringify({ visits }),
      credentials: "omit", // The viewer's cookie is the owner's key.
      redirect: "error",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.status === 401 || response.status === 403) {
      return "Threadark refused the token. “threadark work watch --extension” prints a new one.";
    }
    const answer = await response.json();
    if (answer.received === visits.length) return "";
    return `The server did not take the visits. ${answer.detail ?? ""}`;
  } catch {
    return `Threadark does not answer at ${address}. “threadark serve” starts it.`;
  }
}
