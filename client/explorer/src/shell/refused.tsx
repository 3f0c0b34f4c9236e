import type { OrreryError } from "orrery";
import type { JSX } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { signIn } from "../state/session.js";
import { Empty, Problem } from "../widgets/notices.js";

function SignIn({ failure }: { failure: string | undefined }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  return (
    <form
      class="card sign-in"
      onSubmit={(event) => {
        event.preventDefault();
        void signIn(input.current?.value.trim());
      }}
    >
      <h1>This server needs a token</h1>
      <p class="muted">
        Use its <code>ORRERY_TOKEN</code>, or one from <code>orreryd token</code>. It is kept until
        you close this tab.
      </p>
      <label>
        Token
        <input ref={input} type="password" autocomplete="current-password" required />
      </label>
      {failure !== undefined && <Problem message={failure} />}
      {!isSecureContext && (
        <Problem
          kind="warning"
          message="This page came without TLS, so whoever sees the traffic can read the token."
        />
      )}
      <button class="primary">Sign in</button>
    </form>
  );
}

export function Refused({
  error,
  hadToken,
}: {
  error: OrreryError;
  hadToken: boolean;
}): JSX.Element {
  return (
    <main class="page">
      {error.reason === "UNAUTHENTICATED" ? (
        <SignIn failure={hadToken ? error.message : undefined} />
      ) : (
        <Empty title="The server refused this page">
          <Problem message={error.message} />
          <button class="primary" onClick={() => void signIn()}>
            Try again
          </button>
        </Empty>
      )}
    </main>
  );
}
