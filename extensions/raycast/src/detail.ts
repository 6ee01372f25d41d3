// The detail pane. Raycast reads it as Markdown, where a transcript could show a link or fetch an image.

import type { Thread } from "./threadark";

const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/g;
const INDENT = /^[ \t]+/;
const NO_BREAK_SPACE = "\u00a0";

export function detailOf(thread: Thread): string {
  const facts = [thread.source, thread.project, thread.branch, thread.thread_id].filter(Boolean).join(" · ");
  const passages = thread.hits.map((hit) => `**${asText(hit.kind)}**  \n${asText(hit.snippet)}`);
  return [`### ${asText(thread.title)}`, asText(facts), ...passages].join("\n\n");
}

/** Uses character references, not backslashes: Raycast takes a backslash and a bracket for the start of a formula. */
function asText(text: string): string {
  return text
    .replace(ASCII_PUNCTUATION, (mark) => `&#${mark.charCodeAt(0)};`)
    .split("\n")
    .map((line) => line.replace(INDENT, (indent) => NO_BREAK_SPACE.repeat(indent.length)))
    .join("  \n");
}
