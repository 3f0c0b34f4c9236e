file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cc)
orrery_library(core ${sources})

find_path(ORRERY_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
target_include_directories(orrery_core SYSTEM PRIVATE ${ORRERY_XXHASH_INCLUDE_DIR})
target_link_libraries(orrery_core
  PUBLIC absl::status absl::statusor absl::strings absl::function_ref Threads::Threads
  PRIVATE absl::cleanup absl::cord absl::flat_hash_map absl::flat_hash_set absl::inlined_vector
    orrery_sleef orrery_zstd)

# A fused multiply-add rounds differently, so a run would depend on the machine. Users' loops need
# this as much as ours.
target_compile_options(orrery_core PUBLIC -ffp-contract=off)

# These let sqrt and floor be vectorised, and change no result.
target_compile_options(orrery_core PRIVATE -fno-math-errno -fno-trapping-math)

# The loops over rows need -O3 to be vectorised. Elsewhere it only slows the build.
list(FILTER sources INCLUDE REGEX "/src/(eval/|exec/join/(grid_finder|pair_batch)|storage/store/(entities|shortcuts)|exec/pieces|model/fields)")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O3>)
