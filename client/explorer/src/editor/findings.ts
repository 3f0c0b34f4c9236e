import { OrreryError, type RemoteWorld } from "orrery";
import { statementsOf } from "./tokens.js";

/** An error or a warning, and the part of a text that it is about, if that is known. */
export interface Finding {
  readonly severity: "error" | "warning";
  readonly message: string;
  readonly place?: { readonly from: number; readonly to: number };
}

/**
 * A server's message shows its place as a part of a line, with carets under it. This finds that in
 * the text that was sent, whose first character is at `offset` of the editor's.
 */
export function findingFrom(
  severity: Finding["severity"],
  full: string,
  sent: string,
  offset: number,
): Finding {
  const [, number = "1", message = "", excerpt = "", indent = "", carets = ""] =
    /^(?:line (\d+): )?([^]*)\n {2}(.*)\n {2}( *)(\^+)$/.exec(full) ?? [];
  const characters = [...excerpt];
  const before = characters
    .slice(0, indent.length)
    .join("")
    .replace(/^\.\.\./, "");
  const marked = characters.slice(indent.length, indent.length + carets.length).join("");
  const after = characters
    .slice(indent.length + carets.length)
    .join("")
    .replace(/\.\.\.$/, "");
  const lines = sent.replaceAll("\t", " ").split("\n");
  const column = carets ? (lines[Number(number) - 1]?.indexOf(before + marked + after) ?? -1) : -1;
  // As for an error inside a procedure that the text only calls.
  if (column < 0) return { severity, message: full };
  const from = lines
    .slice(0, Number(number) - 1)
    .reduce((at, line) => at + line.length + 1, offset + column + before.length);
  return { severity, message, place: { from, to: from + marked.length } };
}

const EXPLAINED = ["SELECT", "UPDATE", "SPAWN", "ADD", "REMOVE", "DESTROY"];
const MOST_EXPLAINED = 10;

/** What the server would say of a script, as far as it can tell without running any of it. */
export async function check(world: RemoteWorld, text: string): Promise<Finding[]> {
  const ask = async (prefix: string, from: number, to: number): Promise<[Finding[], string?]> => {
    const sent = prefix + text.slice(from, to);
    try {
      const { warnings } = await world.query(sent, {}, { timeoutMs: 2000 });
      return [
        warnings.map(({ message }) => findingFrom("warning", message, sent, from - prefix.length)),
      ];
    } catch (error) {
      if (!(error instanceof OrreryError)) throw error;
      return [[findingFrom("error", error.message, sent, from - prefix.length)], error.reason];
    }
  };
  // The whole script is parsed before its first statement fails.
  const [findings, reason] = await ask("REQUIRE false;\n", 0, text.length);
  if (reason === "SYNTAX") return findings.filter(({ place }) => place);

  const found: Finding[] = [];
  for (const { verb, from, to } of statementsOf(text).slice(0, MOST_EXPLAINED)) {
    if (EXPLAINED.includes(verb)) found.push(...(await ask("EXPLAIN ", from, to))[0]);
    if (verb !== "SELECT") break; // What follows may depend on what it does.
  }
  return found.filter(({ place }) => place && place.from >= 0);
}
