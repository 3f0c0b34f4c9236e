import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { expectOnline, lastFailure, messageOf } from "../state/actions.js";
import { go, type Changes } from "../state/link.js";
import { Problem } from "./notices.js";

export interface Answers {
  text(name: string): string;
  file(name: string): File;
}

interface Props {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  destroys?: boolean;
  /** It may give a link to go to. If it fails, the dialog stays and says why. */
  onSubmit: (answers: Answers) => Promise<Changes | void>;
  onClose: () => void;
  children: ComponentChildren;
}

export function Dialog({ title, verb, destroys, onSubmit, onClose, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const [state, setState] = useState<{ busy?: boolean; failure?: string }>({});
  useLayoutEffect(() => dialog.current?.showModal(), []);

  const submit = async (form: HTMLFormElement): Promise<void> => {
    const data = new FormData(form);
    setState({ busy: true });
    try {
      expectOnline();
      const link = await onSubmit({
        text: (name) => ((data.get(name) as string | null) ?? "").trim(),
        file: (name) => data.get(name) as File,
      });
      // One that was closed meanwhile leaves its user where they are.
      if (link && dialog.current?.open) go(link, true);
      dialog.current?.close();
    } catch (error) {
      if (!dialog.current?.open) lastFailure.value = messageOf(error);
      setState({ failure: messageOf(error) });
    }
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (!state.busy) void submit(event.currentTarget);
        }}
      >
        <h2>{title}</h2>
        {children}
        {state.failure && <Problem message={state.failure} />}
        <div class="buttons">
          <button type="button" onClick={() => dialog.current?.close()}>
            {state.busy ? "Let it finish" : "Cancel"}
          </button>
          <button class={destroys ? "danger" : "primary"} aria-busy={state.busy}>
            {state.busy ? "Working…" : verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
