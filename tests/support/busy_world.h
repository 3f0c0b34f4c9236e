#pragma once

namespace orrery::test {

// Uses every part of the format, and goes on doing so as it ticks. It takes $births.
inline constexpr char kBusyWorld[] = R"(
  CREATE COMPONENT Gone (x u8); CREATE COMPONENT P (x f32 = -0.0, y f64[2]) TRACKED;
  CREATE COMPONENT Note (text string = 'añb', raw bytes, tags string[2]) STORAGE sparse;
  CREATE COMPONENT Up (to ref<K> ON DESTROY CASCADE, was entity) STORAGE indexed;
  CREATE COMPONENT Fin FINALIZER; CREATE COMPONENT Iso (n i16) ISOTOPE TRACKED;
  CREATE RESOURCE R (best ref ON DESTROY CLEAR, fresh i64, flag bool = true);
  CREATE KIND K (AUTO P {x: random()}, OPTIONAL Up, OPTIONAL Fin, OPTIONAL Iso);
  CREATE COMPONENT Late; ALTER KIND K ADD OPTIONAL Late; ALTER COMPONENT Note ADD more u64 = 5;
  SPAWN 9 OF Gone; RESET; SPAWN 3 OF Gone; DROP COMPONENT Gone; SPAWN 40 OF K NAMED 'k' || index;
  CREATE SYSTEM count { UPDATE R.fresh = R.fresh + (SELECT count(*) WHERE changed(P)), R.best = (SELECT id WITH K LIMIT 1) };
  CREATE SYSTEM live {
    SPAWN K, Up {to: id, was: id} FOR EACH WITH K WHERE random() < $births;
    SPAWN P, Note {text: 'n' || tick}; ADD Iso[tick % 3] {n: tick}, Fin WITH K WHERE random() < 0.1;
    UPDATE P.y[1] = P.y[1] + dt WHERE random() < 0.3; DESTROY WHERE random() < 0.1;
    REMOVE Fin WHERE random() < 0.3 })";

}  // namespace orrery::test
