// All that browsers and Node have in common.

export type { Client, DifferencesOptions, DropOptions, SeedOptions } from "./client.js";
export type { ConnectionState } from "./connection.js";
export type { ClientOptions } from "./options.js";
export { OrreryError } from "./errors.js";
export type { CallOptions } from "./calls.js";
export { quoteName } from "./names.js";
export type { Replica } from "./replica.js";
export type { EntityData, Result, StatementResult } from "./results.js";
export type { Subscription } from "./subscription.js";
export type { Column, ColumnArrays, Row, ScalarType, Table } from "./table.js";
export { CalendarDate, decodeValue, Entity } from "./values.js";
export type { Argument, StatementParameters, Value } from "./values.js";
export type { EventOrGap, Update, WatchOptions } from "./watch.js";
export type { ExecuteOptions, QueryResult, RemoteWorld, StartOptions } from "./world.js";
