// The words of the statement language, for highlighting and completion.

const listed = (text: string): string[] => text.trim().split(/\s+/);

export const KEYWORDS = listed(`
  ACYCLIC ADD AFTER ALL ALTER AND AS ASC AUTO BEFORE BETWEEN BREAK BY CALL CASCADE CASE CAST
  CHANGE CHECK CLEAR COMPONENT CONNECT CONSTRAINT CONTINUE CREATE DATE DESC DESTROY DISABLE
  DISCONNECT DISTINCT DROP EACH ELSE EMIT ENABLE END ERROR ESCAPE EVENT EVERY EXISTS EXPLAIN
  FILTER FINALIZER FIRST FOR FROM FUNCTION GRANT GROUP HAVING IF ILIKE IN INDEX IS ISOTOPE KEEP
  KIND LAST LET LIKE LIMIT NAMED NOT NULL NULLS OF OFFSET ON OPTIONAL OR ORDER OVER PARTITION
  PAUSE PER PLAYERS PROCEDURE QUERY RANDOM REARRANGE REMOVE RENAME REPEAT REPLACE REQUIRE RESET
  RESOURCE RESTRICT RETURN REVOKE SAMPLE SELECT SET SHRINK SKIP SPAWN STORAGE SYSTEM THEN TICKS
  TO TRACKED UNCHANGED UNIQUE UNTIL UNTRACKED UPDATE WHEN WHERE WITH WITHOUT WORLD XOR`);

export const FUNCTIONS = listed(`
  abs acos added alive ancestors arg_max arg_min asin atan atan2 avg beta binomial caller cbrt
  ceil changed clamp coalesce concat corr cos cosh count count_if day day_of_year degrees depth
  descendants displacement distance dot ends_with exp exponential extract floor gamma greatest
  has isnan lag lead least left length ln log log10 log2 lognormal lower ltrim make_date max
  median min mod month morton negative_binomial norm normal now nullif pi pick poisson pow
  quantile radians random random_int rank reachable removed repeat replace right round
  row_number rtrim sign sin sinh sqrt starts_with stddev stddev_pop strpos substr sum tan tanh
  trim trunc unit upper var_pop variance wrap year`);

export const TYPES = listed(
  "bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 string bytes date entity ref",
);

export const BUILT_IN_VALUES = listed("id name tick dt index true false outer");
