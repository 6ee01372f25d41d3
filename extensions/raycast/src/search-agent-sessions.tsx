import {
  Action,
  ActionPanel,
  Clipboard,
  Icon,
  List,
  Toast,
  getPreferenceValues,
  open,
  openExtensionPreferences,
  showHUD,
  showToast,
} from "@raycast/api";
import { useEffect, useState } from "react";

import { detailOf } from "./detail";
import * as threadark from "./threadark";
import type { Found, Settings, Thread } from "./threadark";

interface Outcome {
  query: string;
  found?: Found;
  error?: Error;
}

export default function SearchAgentSessions() {
  const [query, setQuery] = useState("");
  const [outcome, setOutcome] = useState<Outcome>();

  useEffect(() => {
    // The next key ends this search, so a slow answer never replaces a newer one.
    const search = new AbortController();
    const show = (answer: Partial<Outcome>) => search.signal.aborted || setOutcome({ query, ...answer });
    threadark.search(settings(), query, search.signal).then(
      (found) => show({ found }),
      (error) => show({ error }),
    );
    return () => search.abort();
  }, [query]);

  const threads = outcome?.found?.results ?? [];
  return (
    <List
      isLoading={outcome?.query !== query}
      isShowingDetail={threads.length > 0}
      onSearchTextChange={setQuery}
      searchBarPlaceholder="Ask a question, or type a few words"
      throttle
    >
      {outcome && <NothingFound outcome={outcome} />}
      <List.Section title={outcome?.found?.notices.at(0)}>
        {threads.map((thread) => (
          <ThreadRow key={thread.thread_id} thread={thread} />
        ))}
      </List.Section>
    </List>
  );
}

function NothingFound({ outcome }: { outcome: Outcome }) {
  if (!outcome.error) {
    return <List.EmptyView title="No conversations" description={outcome.found?.notices.join(" ")} />;
  }
  const isMissing = outcome.error instanceof threadark.MissingExecutableError;
  return (
    <List.EmptyView
      icon={Icon.Warning}
      title={isMissing ? "Threadark was not found" : "The search failed"}
      description={outcome.error.message}
      actions={
        <ActionPanel>
          <Action title="Open Extension Preferences" icon={Icon.Gear} onAction={openExtensionPreferences} />
        </ActionPanel>
      }
    />
  );
}

function ThreadRow({ thread }: { thread: Thread }) {
  return (
    <List.Item
      title={thread.title}
      accessories={thread.updated_at ? [{ date: new Date(thread.updated_at) }] : []}
      detail={<List.Item.Detail markdown={detailOf(thread)} />}
      actions={
        <ActionPanel>
          <Action
            title="Copy Resume Command"
            icon={Icon.Terminal}
            onAction={() => copyResumeCommand(thread, { restore: false }).catch(showFailure)}
          />
          <Action title="Open in Viewer" icon={Icon.Globe} onAction={() => openViewer(thread).catch(showFailure)} />
          <Action
            title="Copy Handoff"
            icon={Icon.Clipboard}
            shortcut={{ modifiers: ["cmd", "shift"], key: "c" }}
            onAction={() => copyHandoff(thread).catch(showFailure)}
          />
          <Action
            title="Restore and Copy Resume Command"
            icon={Icon.Undo}
            shortcut={{ modifiers: ["cmd", "shift"], key: "r" }}
            onAction={() => copyResumeCommand(thread, { restore: true }).catch(showFailure)}
          />
        </ActionPanel>
      }
    />
  );
}

async function copyResumeCommand(thread: Thread, options: { restore: boolean }) {
  const resumption = await threadark.resume(settings(), thread, options);
  await Clipboard.copy(resumption.command);
  if (resumption.notices.length === 0) {
    await showHUD("Copied the resume command");
    return;
  }
  // A toast keeps Raycast open, so that the notice can be read and the session restored.
  const needsRestoring = resumption.in_harness === false;
  await showToast({
    style: needsRestoring ? Toast.Style.Failure : Toast.Style.Success,
    title: needsRestoring ? "Copied, but the harness no longer has the session" : "Copied the resume command",
    message: resumption.notices.join(" "),
  });
}

async function openViewer(thread: Thread) {
  await open(await threadark.viewerAddress(settings(), thread));
}

async function copyHandoff(thread: Thread) {
  await Clipboard.copy(await threadark.handoff(settings(), thread));
  await showHUD("Copied a handoff");
}

async function showFailure(error: Error) {
  await showToast({ style: Toast.Style.Failure, title: "That did not work", message: error.message });
}

function settings(): Settings {
  return getPreferenceValues<Settings>();
}
