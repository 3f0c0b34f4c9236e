const PLAIN = /^[A-Za-z_][A-Za-z0-9_]*$/;
const NEEDS_QUOTES = /^(all|case|distinct|false|not|null|select|true|where|with|without)$/i;

/** The name of a type, field, system or routine as a statement spells it. Values go in parameters. */
export function quoteName(name: string): string {
  return PLAIN.test(name) && !NEEDS_QUOTES.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
}
