import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { messageOf } from "../state/actions.js";

interface Props {
  label: string;
  text: string;
  /** If it fails, the input keeps what was typed, and says why. */
  onCommit: (typed: string) => unknown;
  onDone?: () => void;
  /** It may hold line breaks, which Shift+Enter types. */
  multiline?: boolean;
  placeholder?: string;
  list?: string;
  class?: string;
}

/** An input for a value that may change by itself. It holds still while it has the focus. Enter or leaving commits, and Escape undoes. */
export function TextInput({
  label,
  text,
  onCommit,
  onDone,
  multiline,
  ...rest
}: Props): JSX.Element {
  const [draft, setDraft] = useState<string>();
  const [failure, setFailure] = useState<string>();
  const isEdited = useRef(false);

  const finish = (): void => {
    isEdited.current = false;
    setDraft(undefined);
    setFailure(undefined);
    onDone?.();
  };
  const commit = async (typed: string): Promise<void> => {
    isEdited.current = false;
    try {
      await onCommit(typed);
      if (!isEdited.current) finish();
    } catch (error) {
      setFailure(messageOf(error).split("\n")[0]);
    }
  };
  type Field = HTMLInputElement | HTMLTextAreaElement;
  const props = {
    ...rest,
    value: draft ?? text,
    "aria-label": label,
    "aria-invalid": failure !== undefined,
    spellcheck: false,
    autocomplete: "off",
    onFocus: () => setDraft(draft ?? text),
    onInput: ({ currentTarget, inputType }: JSX.TargetedInputEvent<Field>) => {
      isEdited.current = true;
      setDraft(currentTarget.value);
      const isFromList =
        rest.list !== undefined && (!inputType || inputType === "insertReplacementText");
      if (isFromList) void commit(currentTarget.value);
    },
    onBlur: ({ currentTarget }: JSX.TargetedEvent<Field>) =>
      queueMicrotask(() => {
        // It is also blurred when it is taken away, or another window comes up. Neither means "done".
        if (!currentTarget.isConnected || currentTarget === document.activeElement) return;
        if (isEdited.current) void commit(currentTarget.value);
        else if (failure === undefined) finish();
      }),
    onKeyDown: (event: JSX.TargetedKeyboardEvent<Field>) => {
      if (event.key === "Escape" && (isEdited.current || failure !== undefined || onDone)) {
        event.stopPropagation();
        finish();
      } else if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
        event.preventDefault();
        if (isEdited.current || failure !== undefined) void commit(event.currentTarget.value);
      }
    },
  };
  return (
    <span class="text-input">
      {multiline ? (
        <textarea {...props} rows={Math.min(6, props.value.split("\n").length)} />
      ) : (
        <input {...props} />
      )}
      {failure !== undefined && (
        <span class="failure" role="alert">
          {failure}
        </span>
      )}
    </span>
  );
}
