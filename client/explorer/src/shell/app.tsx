import type { Client } from "orrery";
import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { lastFailure } from "../state/actions.js";
import { useParam } from "../state/link.js";
import { session, signIn } from "../state/session.js";
import { useStore } from "../state/store.js";
import { IconButton } from "../widgets/icon.js";
import { Problem } from "../widgets/notices.js";
import { WorldPage } from "../world/world_page.js";
import { ComparePage } from "../worlds/compare_page.js";
import { WorldsPage } from "../worlds/worlds_page.js";
import { Header } from "./header.js";
import { Refused } from "./refused.js";

function Page({ client }: { client: Client }): JSX.Element {
  const [world, page] = [useParam("world"), useParam("page")];
  useEffect(() => {
    document.title = `${world ?? (page === "compare" ? "Compare" : "Worlds")} · Orrery`;
    lastFailure.value = undefined;
  }, [world, page]);
  if (world !== undefined) return <WorldPage client={client} name={world} />;
  return page === "compare" ? <ComparePage client={client} /> : <WorldsPage client={client} />;
}

function Toast(): JSX.Element | null {
  const message = useStore(lastFailure);
  if (message === undefined) return null;
  return (
    <div class="toast">
      <Problem message={message} />
      <IconButton icon="close" label="Dismiss" onClick={() => (lastFailure.value = undefined)} />
    </div>
  );
}

export function App(): JSX.Element {
  const now = useStore(session);
  useEffect(() => void signIn(), []);
  const isOnline = now.phase === "open" && now.online;
  useEffect(() => void (isOnline && (lastFailure.value = undefined)), [isOnline]);
  return (
    <>
      <Header />
      {now.phase === "open" && !now.online && (
        <p class="banner warning" role="alert">
          <strong>Disconnected.</strong> What you see may be old. Check that orreryd is running;
          this page reconnects by itself.
        </p>
      )}
      {now.phase === "open" && <Page client={now.client} />}
      {now.phase === "refused" && <Refused error={now.error} hadToken={now.hadToken} />}
      {now.phase === "connecting" && (
        <main class="page">
          <p class="loading" role="status">
            Connecting…
            <span class="slow">
              orreryd doesn't answer yet, or is recovering its worlds. Behind a proxy, let
              WebSockets through to /ws, and start it with --http-origin {location.origin}. This
              page keeps trying.
            </span>
          </p>
        </main>
      )}
      <Toast />
    </>
  );
}
