# What every target of this project has in common.
function(orrery_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wno-missing-field-initializers
    $<$<BOOL:${ORRERY_WERROR}>:-Werror>)
  # GCC 12 raises these inside its own std::string and std::variant.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
endfunction()

# Precompiles the standard and Abseil headers that nearly every file has, and any others given.
function(orrery_precompile target)
  target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <cmath> <deque> <functional>
    <future> <list> <map> <memory> <mutex> <optional> <set> <span> <string> <unordered_map> <variant>
    <vector> <absl/container/flat_hash_map.h> <absl/status/statusor.h> <absl/strings/str_cat.h> ${ARGN})
endfunction()

# A static library, orrery::<name>. Its public headers are in include/.
function(orrery_library name)
  set(target orrery_${name})
  add_library(${target} STATIC ${ARGN})
  add_library(orrery::${name} ALIAS ${target})
  orrery_target(${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  # Without this, position-independent code can't inline one of its own functions into another.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_include_directories(${target} PRIVATE src)
  orrery_precompile(${target})
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/include)
    target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endif()
endfunction()
