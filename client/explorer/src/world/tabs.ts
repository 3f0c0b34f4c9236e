import { useParam } from "../state/link.js";

export const TABS = {
  view: "View",
  entities: "Entities",
  statements: "Statements",
  schema: "Schema",
  stats: "Stats",
};
export type Tab = keyof typeof TABS;

export function useTab(): Tab {
  const tab = useParam("tab") ?? "";
  return Object.hasOwn(TABS, tab) ? (tab as Tab) : "view";
}
