import type { JSX } from "preact";
import { go, useParam } from "../state/link.js";
import { hasToken, session, signIn, worlds } from "../state/session.js";
import { usePart, useStore } from "../state/store.js";
import { isDark, toggleTheme } from "../state/theme.js";
import { IconButton } from "../widgets/icon.js";
import { Link } from "../widgets/link.js";
import { TABS, useTab } from "../world/tabs.js";

function WorldNavigation({ world }: { world: string }): JSX.Element {
  const names = usePart(worlds, (list) => list?.map((info) => info.name).join(" ") ?? "");
  const tab = useTab();
  return (
    <>
      <select
        class="world-choice"
        aria-label="World"
        value={world}
        onChange={(event) => go({ world: event.currentTarget.value, tab }, true)}
      >
        {[...new Set([...names.split(" ").filter(Boolean), world])].map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
      <nav class="tabs" aria-label="Parts of the world">
        {Object.entries(TABS).map(([key, title]) => (
          <Link key={key} to={{ tab: key }} current={key === tab}>
            {title}
          </Link>
        ))}
      </nav>
    </>
  );
}

export function Header(): JSX.Element {
  const [now, dark, world] = [useStore(session), useStore(isDark), useParam("world")];
  return (
    <header class="top">
      <Link to={{}} anew class="brand">
        <img src="icon.svg" alt="" width={22} height={22} />
        Orrery
      </Link>
      {now.phase === "open" && world !== undefined && <WorldNavigation world={world} />}
      <div class="account">
        {now.phase === "open" && hasToken() && (
          <>
            <span class="muted wide">{now.client.access.name.replace(/^--token$/, "admin")}</span>
            <button class="plain" onClick={() => void signIn("")}>
              Sign out
            </button>
          </>
        )}
        <IconButton
          icon={dark ? "sun" : "moon"}
          label={dark ? "Use the light theme" : "Use the dark theme"}
          onClick={toggleTheme}
        />
      </div>
    </header>
  );
}
