import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { expectOnline, messageOf } from "../state/actions.js";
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
  /** If it fails, the dialog stays and says why. */
  onSubmit: (answers: Answers) => Promise<void>;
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
      await onSubmit({
        text: (name) => ((data.get(name) as string | null) ?? "").trim(),
        file: (name) => data.get(name) as File,
      });
      dialog.current?.close();
    } catch (error) {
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
            Cancel
          </button>
          <button class={destroys ? "danger" : "primary"} aria-busy={state.busy}>
            {state.busy ? "Working…" : verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}
