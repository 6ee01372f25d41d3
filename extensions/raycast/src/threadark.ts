// The extension's calls to the `threadark` command. Each has a list of arguments and no shell, and reads JSON.
// Nothing here imports Raycast, so the tests run it against the real command.

import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";

export interface Settings {
  executable?: string;
  archive?: string;
}

export interface Hit {
  event: number;
  kind: string;
  at: string | null;
  snippet: string;
}

export interface Thread {
  thread_id: string;
  source: string;
  title: string;
  project: string | null;
  branch: string | null;
  updated_at: string | null;
  url: string;
  hits: Hit[];
}

export interface Found {
  results: Thread[];
  total: number;
  notices: string[];
}

export interface Resumption {
  command: string;
  in_harness: boolean | null;
  notices: string[];
}

export class MissingExecutableError extends Error {}

const RESULTS = 30;
const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;
// Raycast does not have the PATH of your shell. The first is where uv tool and pipx put commands.
const USUAL_FOLDERS = [join(homedir(), ".local", "bin"), "/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"];

export function search(settings: Settings, query: string, signal?: AbortSignal): Promise<Found> {
  // A sub-agent is resumed through its parent, so it is worth a row only for what it said.
  const agents = query.trim() ? "include" : "exclude";
  return call(settings, ["search", "--json", `--limit=${RESULTS}`, `--agents=${agents}`, "--", query], signal);
}

export function resume(settings: Settings, thread: Thread, options: { restore: boolean }): Promise<Resumption> {
  return call(settings, ["resume", "--json", ...(options.restore ? ["--restore"] : []), "--", thread.thread_id]);
}

export async function handoff(settings: Settings, thread: Thread): Promise<string> {
  const answer = await call<{ text: string }>(settings, ["handoff", "--json", "--", thread.thread_id]);
  return answer.text;
}

/** The address of the thread's best hit, with the key that lets a browser in. */
export async function viewerAddress(settings: Settings, thread: Thread): Promise<string> {
  const entrance = await call<{ url: string }>(settings, ["web", "--json"]);
  const address = new URL(entrance.url);
  address.pathname = new URL(thread.url).pathname;
  const best = thread.hits.at(0);
  if (best) {
    address.searchParams.set("event", String(best.event));
    address.hash = `e${best.event}`;
  }
  return address.href;
}

function call<Answer>(settings: Settings, words: string[], signal?: AbortSignal): Promise<Answer> {
  const executable = withHome(settings.executable?.trim() || "threadark");
  const env: NodeJS.ProcessEnv = { ...process.env };
  env.PATH = [env.PATH, ...USUAL_FOLDERS].filter(Boolean).join(delimiter);
  if (settings.archive) {
    env.THREADARK_HOME = settings.archive;
  }
  return new Promise((resolve, reject) => {
    const child = execFile(executable, words, { env, signal, maxBuffer: MAX_OUTPUT_BYTES }, (error, stdout, stderr) => {
      if (error?.code === "ENOENT" || error?.code === "EACCES") {
        reject(missing(executable));
      } else if (error) {
        reject(new Error(stderr.trim() || error.message));
      } else {
        try {
          resolve(JSON.parse(stdout));
        } catch {
          reject(new MissingExecutableError(`${executable} is not Threadark: it did not answer with JSON.`));
        }
      }
    });
    child.stdin?.end();
  });
}

function missing(executable: string): MissingExecutableError {
  return new MissingExecutableError(
    `There is no program ${executable}. Run "uv tool install ." in a clone of Threadark, ` +
      "or give the command's full path in this extension's preferences.",
  );
}

function withHome(path: string): string {
  return path.startsWith("~/") ? join(homedir(), path.slice(2)) : path;
}
