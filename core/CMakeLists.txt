file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
orrery_library(core ${sources})

# What the server, the client and the CLI share with the core, and users' code never reaches.
target_include_directories(orrery_core PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/private>)

find_path(ORRERY_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(orrery_core SYSTEM PRIVATE ${ORRERY_XXHASH_INCLUDE_DIR})
target_link_libraries(orrery_core
  PUBLIC absl::status absl::statusor absl::strings absl::function_ref absl::inlined_vector Threads::Threads
  PRIVATE absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set absl::civil_time
    orrery_sleef orrery_zstd ${CMAKE_DL_LIBS})

# Only these variants give the same bits on every processor, and a run must not depend on that.
include(CheckLibraryExists)
check_library_exists(${ORRERY_SLEEF_LIBRARY} Sleef_cinz_expd1_u10purec "" ORRERY_SLEEF_HAS_CINZ)
if(NOT ORRERY_SLEEF_HAS_CINZ)
  message(FATAL_ERROR "${ORRERY_SLEEF_LIBRARY} lacks the Sleef_cinz functions; use SLEEF 3.5 to 3.9")
endif()

# A fused multiply-add rounds differently, so a run would depend on the machine. Users' loops need
# this as much as ours.
target_compile_options(orrery_core PUBLIC -ffp-contract=off)

# These let sqrt and floor be vectorised, and change no result.
target_compile_options(orrery_core PRIVATE -fno-math-errno -fno-trapping-math)

# The loops over rows need -O3 to be vectorised. Elsewhere it only slows the build.
orrery_optimise(3 src/eval/*.cc src/eval/kernels/*.cc src/exec/space/*.cc src/exec/machine/*.cc src/exec/search/*.cc src/exec/join/pair_batch.cc
  src/exec/pieces.cc src/model/fields.cc src/storage/side/side_table.cc src/world/typed_writes.cc)
orrery_unite(orrery_core 10)
# No other target has enough units to pay for this.
if(ORRERY_UNITY)
  target_precompile_headers(orrery_core PRIVATE <algorithm> <chrono> <cmath> <deque> <functional> <future>
    <map> <memory> <mutex> <optional> <set> <span> <string> <unordered_map> <variant> <vector>
    <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h> <absl/status/statusor.h>
    <absl/strings/str_cat.h>)
endif()
