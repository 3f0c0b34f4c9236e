// The protocol's own types for schemas, statistics and differences. The .proto files document them.

export { GetAccessResponse_Role as Role } from "./generated/orrery/v1/access_pb.js";
export type { GetAccessResponse as Access } from "./generated/orrery/v1/access_pb.js";
export {
  ComponentOptions_Storage as ComponentStorage,
  Kind_Member_Presence as Presence,
  Reference_OnDestroy as OnDestroy,
} from "./generated/orrery/v1/data_pb.js";
export type { Field, Schema, Value as WireValue, Warning } from "./generated/orrery/v1/data_pb.js";
export {
  RoutineInfo_Trigger as Trigger,
  SystemOptions_OnError as OnError,
} from "./generated/orrery/v1/inspect_pb.js";
export type {
  DescribeResponse as WorldSchema,
  GetStatsResponse as WorldStats,
  GetStatsResponse_TickFailure as TickFailure,
  RoutineInfo,
  SystemInfo,
} from "./generated/orrery/v1/inspect_pb.js";
export { Difference_Kind as DifferenceKind } from "./generated/orrery/v1/watches_pb.js";
export type { Difference, DiffResponse as Diff } from "./generated/orrery/v1/watches_pb.js";
export type {
  ListWorldsResponse as Cluster,
  NodeInfo,
  WorldInfo,
} from "./generated/orrery/v1/worlds_pb.js";
