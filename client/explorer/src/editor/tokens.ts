import { KEYWORDS, TYPES } from "./words.js";

export type TokenKind =
  | "blank"
  | "comment"
  | "string"
  | "number"
  | "variable"
  | "keyword"
  | "type"
  | "function"
  | "name"
  | "symbol";

export interface Token {
  readonly kind: TokenKind;
  readonly from: number;
  readonly to: number;
}

const WORD = String.raw`[\w\u0080-\uffff]+`;
const QUOTED = `"[^"]*"?(?:"[^"]*"?)*`;
const PATTERNS: [TokenKind, RegExp][] = [
  ["blank", /\s+/y],
  ["comment", /--[^\r\n]*/y],
  ["string", /x?'[^']*'?/iy],
  ["variable", new RegExp(`[$@](?:${QUOTED}|${WORD})?`, "y")],
  ["number", /(?:\d[\d_]*\.?|\.\d)[\d_]*(?:e[+-]?\d+)?/iy],
  ["name", new RegExp(`${QUOTED}|${WORD}`, "y")],
  ["symbol", /[^]/y],
];
const keywords = new Set(KEYWORDS);

/** Block comments nest. */
function endOfComment(text: string, from: number): number {
  const mark = /\/\*|\*\//g;
  mark.lastIndex = from;
  for (let depth = 0, found; (found = mark.exec(text));) {
    if ((depth += found[0] === "/*" ? 1 : -1) === 0) return mark.lastIndex;
  }
  return text.length;
}

// Keywords are reserved only where the grammar needs them, so this goes by how they are usually written.
function kindOfWord(text: string, from: number, to: number): TokenKind {
  const word = text.slice(from, to);
  if (text[from - 1] === "." || text[to] === ".") return "name";
  const isKeyword = keywords.has(word.toUpperCase());
  if (isKeyword && word === word.toUpperCase()) return "keyword";
  if (TYPES.includes(word)) return "type";
  if (word === "true" || word === "false") return "number";
  if (text[to] === "(") return "function";
  return isKeyword && word === word.toLowerCase() && word !== "index" ? "keyword" : "name";
}

export function* tokensOf(text: string): Generator<Token> {
  for (let from = 0; from < text.length;) {
    let token: Token = { kind: "comment", from, to: from };
    if (text.startsWith("/*", from)) {
      token = { ...token, to: endOfComment(text, from) };
    } else {
      const [kind, pattern] = PATTERNS.find(
        ([, pattern]) => ((pattern.lastIndex = from), pattern.test(text)),
      )!;
      token = {
        kind: kind === "name" ? kindOfWord(text, from, pattern.lastIndex) : kind,
        from,
        to: pattern.lastIndex,
      };
    }
    yield token;
    from = token.to;
  }
}

export interface Statement {
  /** Its first word, in capitals. */
  readonly verb: string;
  readonly from: number;
  to: number;
}

/** Those of a script that are outside any block. */
export function statementsOf(text: string): Statement[] {
  const statements: Statement[] = [];
  let open: Statement | undefined;
  let depth = 0;
  for (const { kind, from, to } of tokensOf(text)) {
    const symbol = kind === "symbol" ? text[from] : "";
    depth += Number(symbol === "{") - Number(symbol === "}");
    if (symbol === ";" && depth <= 0) open = undefined;
    else if (kind === "blank" || kind === "comment") continue;
    else if (open) open.to = to;
    else statements.push((open = { verb: text.slice(from, to).toUpperCase(), from, to }));
  }
  return statements;
}
